/** Reading many kernel files in one native call. */
@NullMarked
package io.ullage.linux.sampling;

import org.jspecify.annotations.NullMarked;
