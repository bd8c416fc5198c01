/** The agent's threads, and the bounded ways in which they hand each other work. */
@NullMarked
package io.ullage.agent.threads;

import org.jspecify.annotations.NullMarked;
