/** The failures that a user is told about. */
@NullMarked
package io.ullage.core.failure;

import org.jspecify.annotations.NullMarked;
