/** The state directory: allocations, the undo journal and the event log. */
@NullMarked
package io.ullage.agent.state;

import org.jspecify.annotations.NullMarked;
