/** The device plugin for network bandwidth. */
@NullMarked
package io.ullage.kubernetes.bandwidth;

import org.jspecify.annotations.NullMarked;
