/** Results on standard output, and messages on standard error. */
@NullMarked
package io.ullage.cli.output;

import org.jspecify.annotations.NullMarked;
