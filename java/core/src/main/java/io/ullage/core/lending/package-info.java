/** The guard's policies: how much CPU, memory and disk batch may borrow. */
@NullMarked
package io.ullage.core.lending;

import org.jspecify.annotations.NullMarked;
