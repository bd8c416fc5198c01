/** What Ullage changed on a machine, in enough detail to change it back. */
@NullMarked
package io.ullage.core.journal;

import org.jspecify.annotations.NullMarked;
