/** Carries out evictions, and takes memory back from batch with the least loss. */
@NullMarked
package io.ullage.agent.eviction;

import org.jspecify.annotations.NullMarked;
