/** Processes: finding them, lowering their priority and signalling them. */
@NullMarked
package io.ullage.linux.process;

import org.jspecify.annotations.NullMarked;
