/** Follows the node's pods, evicts them and puts Events on them. */
@NullMarked
package io.ullage.kubernetes.pods;

import org.jspecify.annotations.NullMarked;
