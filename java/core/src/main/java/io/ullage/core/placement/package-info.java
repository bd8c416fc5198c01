/** The CPU, memory, device and topology managers: where a pod's containers go. */
@NullMarked
package io.ullage.core.placement;

import org.jspecify.annotations.NullMarked;
