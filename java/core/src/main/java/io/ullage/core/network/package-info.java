/** NICs and their bandwidth: what each has, what is booked on it, and how it is divided. */
@NullMarked
package io.ullage.core.network;

import org.jspecify.annotations.NullMarked;
