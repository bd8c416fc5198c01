/** Files of allocations that people inspect and move: Ullage's own, and the kubelet's three. */
@NullMarked
package io.ullage.formats.checkpoint;

import org.jspecify.annotations.NullMarked;
