/** CPUs, caches and NUMA nodes, and sets of them. */
@NullMarked
package io.ullage.core.topology;

import org.jspecify.annotations.NullMarked;
