/** The plugin that containerd asks before it starts a container. */
@NullMarked
package io.ullage.kubernetes.nri;

import org.jspecify.annotations.NullMarked;
