/** The programs that the demo, the tests and the benchmarks run as workloads. They know nothing of Ullage. */
@NullMarked
package io.ullage.cli.demo.load;

import org.jspecify.annotations.NullMarked;
