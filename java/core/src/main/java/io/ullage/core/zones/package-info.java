/** A node's NUMA zones as a scheduler sees them: whether a pod fits, where, and how well. */
@NullMarked
package io.ullage.core.zones;

import org.jspecify.annotations.NullMarked;
