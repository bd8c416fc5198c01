/** What the advisor and eviction see of a node, whether it is live, recorded or simulated. */
@NullMarked
package io.ullage.core.nodesample;

import org.jspecify.annotations.NullMarked;
