/** Cgroups v1 and v2: where they are mounted, and what their files are called. */
@NullMarked
package io.ullage.linux.cgroup;

import org.jspecify.annotations.NullMarked;
