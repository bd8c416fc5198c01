/** The back end that confines workloads in two cgroup trees of its own. */
@NullMarked
package io.ullage.linux.backend.cgroup;

import org.jspecify.annotations.NullMarked;
