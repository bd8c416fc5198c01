/** The blocking steps of a workload's life and of the agent's: admit, release, evict, recover, restore. */
@NullMarked
package io.ullage.agent.lifecycle;

import org.jspecify.annotations.NullMarked;
