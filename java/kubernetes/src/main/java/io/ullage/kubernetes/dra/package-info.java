/** The Dynamic Resource Allocation driver for exclusive CPUs. */
@NullMarked
package io.ullage.kubernetes.dra;

import org.jspecify.annotations.NullMarked;
