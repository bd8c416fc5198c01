/** Which of the waiting jobs start, and why the others wait. */
@NullMarked
package io.ullage.core.queue;

import org.jspecify.annotations.NullMarked;
