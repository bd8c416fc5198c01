/** The names and values of cgroups, as the kubelet would choose them. */
@NullMarked
package io.ullage.core.cgroup;

import org.jspecify.annotations.NullMarked;
