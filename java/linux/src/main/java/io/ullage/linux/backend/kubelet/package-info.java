/** The cgroups of a kubelet's pods, which it and its runtime make and Ullage only adjusts. */
@NullMarked
package io.ullage.linux.backend.kubelet;

import org.jspecify.annotations.NullMarked;
