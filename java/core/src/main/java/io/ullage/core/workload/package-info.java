/** Pods, and the rule that admits them. */
@NullMarked
package io.ullage.core.workload;

import org.jspecify.annotations.NullMarked;
