/** What the decision log says of the harm to one service. */
@NullMarked
package io.ullage.cli.explain;

import org.jspecify.annotations.NullMarked;
