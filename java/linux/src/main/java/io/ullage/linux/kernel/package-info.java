/** The one way in which kernel files are read, written and locked. */
@NullMarked
package io.ullage.linux.kernel;

import org.jspecify.annotations.NullMarked;
