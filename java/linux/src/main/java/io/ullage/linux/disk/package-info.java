/** Block devices, and the traffic of cgroups on them. */
@NullMarked
package io.ullage.linux.disk;

import org.jspecify.annotations.NullMarked;
