/** Pods and the CPUs that they hold, as the commands show them. */
@NullMarked
package io.ullage.cli.pods;

import org.jspecify.annotations.NullMarked;
