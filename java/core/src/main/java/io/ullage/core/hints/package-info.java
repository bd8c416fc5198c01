/** The topology manager's choice of NUMA nodes, by a bounded search in place of the kubelet's lists of every set. */
@NullMarked
package io.ullage.core.hints;

import org.jspecify.annotations.NullMarked;
