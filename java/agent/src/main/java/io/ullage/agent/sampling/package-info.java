/** The sampler's thread, and what it hands on: rings, the shared table and a feed of sweeps. */
@NullMarked
package io.ullage.agent.sampling;

import org.jspecify.annotations.NullMarked;
