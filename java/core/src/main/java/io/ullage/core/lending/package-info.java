/** The guard's policies: how much batch may borrow, and who goes when it cannot pay back. */
@NullMarked
package io.ullage.core.lending;

import org.jspecify.annotations.NullMarked;
