/** Feeds the advisor and eviction with samples of the node, and carries out their results. */
@NullMarked
package io.ullage.agent.advisor;

import org.jspecify.annotations.NullMarked;
