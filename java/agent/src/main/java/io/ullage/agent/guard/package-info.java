/** Shrinks batch's loans within tens of milliseconds. Each resource's guard has a package below this one. */
@NullMarked
package io.ullage.agent.guard;

import org.jspecify.annotations.NullMarked;
