/** Batch jobs, their accounts and their history. */
@NullMarked
package io.ullage.core.job;

import org.jspecify.annotations.NullMarked;
