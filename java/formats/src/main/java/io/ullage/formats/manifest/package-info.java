/** Kubernetes manifests, read for the pods in them. */
@NullMarked
package io.ullage.formats.manifest;

import org.jspecify.annotations.NullMarked;
