/** Katalyst's sockets. They translate, and hold no policy of their own. */
@NullMarked
package io.ullage.katalyst;

import org.jspecify.annotations.NullMarked;
