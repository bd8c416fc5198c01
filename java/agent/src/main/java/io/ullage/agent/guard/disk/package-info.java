/** Guards the services' use of the disks. */
@NullMarked
package io.ullage.agent.guard.disk;

import org.jspecify.annotations.NullMarked;
