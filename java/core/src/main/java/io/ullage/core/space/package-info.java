/** When batch is about to take the last of a filesystem, and which jobs are doing so. */
@NullMarked
package io.ullage.core.space;

import org.jspecify.annotations.NullMarked;
