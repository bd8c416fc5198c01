/** Runs files of upstream's cases through the product. */
@NullMarked
package io.ullage.harness.conformance;

import org.jspecify.annotations.NullMarked;
