/** Decides when batch has hurt a service, or may have. */
@NullMarked
package io.ullage.core.harm;

import org.jspecify.annotations.NullMarked;
