/** The one account of memory: what a cgroup or a process needs, and what ending it would free. */
@NullMarked
package io.ullage.core.memory;

import org.jspecify.annotations.NullMarked;
