/** Whether a pod may come, change or stay, given the pods that are there. */
@NullMarked
package io.ullage.core.admission;

import org.jspecify.annotations.NullMarked;
