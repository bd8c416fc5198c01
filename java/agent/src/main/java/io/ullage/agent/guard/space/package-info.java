/** Keeps batch from taking the last of a filesystem. */
@NullMarked
package io.ullage.agent.guard.space;

import org.jspecify.annotations.NullMarked;
