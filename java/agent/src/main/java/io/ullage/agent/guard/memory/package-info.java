/** Guards the services' memory. */
@NullMarked
package io.ullage.agent.guard.memory;

import org.jspecify.annotations.NullMarked;
