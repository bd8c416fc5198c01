/** A machine under one configuration: what there is, what is kept back, and what is left for pods. */
@NullMarked
package io.ullage.core.node;

import org.jspecify.annotations.NullMarked;
