/** Finds what the host has and where to read its use, and chooses the back end. */
@NullMarked
package io.ullage.linux.host;

import org.jspecify.annotations.NullMarked;
