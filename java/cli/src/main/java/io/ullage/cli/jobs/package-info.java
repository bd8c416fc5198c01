/** Jobs, as they are printed. */
@NullMarked
package io.ullage.cli.jobs;

import org.jspecify.annotations.NullMarked;
