/** Cgroups from systemd, over D-Bus. */
@NullMarked
package io.ullage.linux.systemd;

import org.jspecify.annotations.NullMarked;
