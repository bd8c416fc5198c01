/** The socket of the launcher, which carries out {@code run} and {@code batch} on the agent's orders. */
@NullMarked
package io.ullage.agent.launch;

import org.jspecify.annotations.NullMarked;
