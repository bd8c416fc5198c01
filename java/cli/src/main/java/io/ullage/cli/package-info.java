/** The command line. */
@NullMarked
package io.ullage.cli;

import org.jspecify.annotations.NullMarked;
