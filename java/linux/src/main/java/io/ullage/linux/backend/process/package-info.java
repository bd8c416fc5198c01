/** The back end that sets the priorities and affinity of single processes. */
@NullMarked
package io.ullage.linux.backend.process;

import org.jspecify.annotations.NullMarked;
