/** The interfaces through which the agent sees and changes workloads. Each back end has a package below this one. */
@NullMarked
package io.ullage.linux.backend;

import org.jspecify.annotations.NullMarked;
