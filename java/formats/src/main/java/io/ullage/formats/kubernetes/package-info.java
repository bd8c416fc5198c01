/** Kubernetes objects in JSON, as the API server has them. */
@NullMarked
package io.ullage.formats.kubernetes;

import org.jspecify.annotations.NullMarked;
