/** An agent as one of many: its pool's settings, its report, and the reading of all reports. */
@NullMarked
package io.ullage.kubernetes.fleet;

import org.jspecify.annotations.NullMarked;
