/** The one thread that owns the agent's state. */
@NullMarked
package io.ullage.agent.conductor;

import org.jspecify.annotations.NullMarked;
