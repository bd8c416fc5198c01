/** Network interfaces, and the shaping of what leaves them. */
@NullMarked
package io.ullage.linux.network;

import org.jspecify.annotations.NullMarked;
