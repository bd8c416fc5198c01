/** What Ullage changed on a machine, in enough detail to change it back. */
@NullMarked
package io.ullage.core.undo;

import org.jspecify.annotations.NullMarked;
