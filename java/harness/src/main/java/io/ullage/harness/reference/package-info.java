/** The kubelet's way to NUMA hints, which lists every set. The product's search is held to it. */
@NullMarked
package io.ullage.harness.reference;

import org.jspecify.annotations.NullMarked;
