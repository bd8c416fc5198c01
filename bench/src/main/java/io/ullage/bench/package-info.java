/** Benchmarks. Each measures the product and its baseline in turns, in one run. */
@NullMarked
package io.ullage.bench;

import org.jspecify.annotations.NullMarked;
