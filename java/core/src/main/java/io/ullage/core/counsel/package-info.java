/** The third line of defence as one function of scenes, for the live agent, a replay and the simulator alike. */
@NullMarked
package io.ullage.core.counsel;

import org.jspecify.annotations.NullMarked;
