/** Carries out the conductor's decisions on the host, reports what it finds there, and restores it. */
@NullMarked
package io.ullage.agent.actuator;

import org.jspecify.annotations.NullMarked;
