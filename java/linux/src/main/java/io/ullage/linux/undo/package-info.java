/** Ends squeezes and freezes when the agent dies. */
@NullMarked
package io.ullage.linux.undo;

import org.jspecify.annotations.NullMarked;
