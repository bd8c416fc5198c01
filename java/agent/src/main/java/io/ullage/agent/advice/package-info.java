/** The edges of the advisor and of eviction: scenes from samples, and actions from rounds. */
@NullMarked
package io.ullage.agent.advice;

import org.jspecify.annotations.NullMarked;
