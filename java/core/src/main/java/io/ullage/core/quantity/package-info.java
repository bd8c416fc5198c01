/** Amounts and durations, as users type and read them. */
@NullMarked
package io.ullage.core.quantity;

import org.jspecify.annotations.NullMarked;
