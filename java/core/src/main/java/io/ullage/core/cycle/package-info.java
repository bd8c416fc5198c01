/** The third line of defence as one function of samples, for the live agent, a replay and the simulator alike. */
@NullMarked
package io.ullage.core.cycle;

import org.jspecify.annotations.NullMarked;
