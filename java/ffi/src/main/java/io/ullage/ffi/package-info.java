/** libullage and a few calls of libc, mapped directly so that a call allocates nothing. */
@NullMarked
package io.ullage.ffi;

import org.jspecify.annotations.NullMarked;
