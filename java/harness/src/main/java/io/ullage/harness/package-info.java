/** Real cgroups and real processes of the built product, for the system tests and the benchmarks. */
@NullMarked
package io.ullage.harness;

import org.jspecify.annotations.NullMarked;
