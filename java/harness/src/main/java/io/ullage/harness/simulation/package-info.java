/** The real conductor and policies over a model node, on a clock of their own. */
@NullMarked
package io.ullage.harness.simulation;

import org.jspecify.annotations.NullMarked;
