/** The second line of defence: it shrinks batch's loans within tens of milliseconds. */
@NullMarked
package io.ullage.agent.guard;

import org.jspecify.annotations.NullMarked;
