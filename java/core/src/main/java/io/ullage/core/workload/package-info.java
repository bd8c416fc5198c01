/** Pods, what they are granted, and the events about them. */
@NullMarked
package io.ullage.core.workload;

import org.jspecify.annotations.NullMarked;
