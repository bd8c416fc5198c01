/** What is sampled, and its recent history. */
@NullMarked
package io.ullage.core.sampling;

import org.jspecify.annotations.NullMarked;
