/** The agent, put together. */
@NullMarked
package io.ullage.agent;

import org.jspecify.annotations.NullMarked;
