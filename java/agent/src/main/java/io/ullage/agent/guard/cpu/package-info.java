/** Guards the services' CPU time. */
@NullMarked
package io.ullage.agent.guard.cpu;

import org.jspecify.annotations.NullMarked;
