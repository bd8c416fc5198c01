package io.ullage.core.hints;

import io.ullage.core.topology.IdSet;
import org.jspecify.annotations.Nullable;

/**
 * The zones that a container should be served from.
 *
 * @param zones null for any
 * @param cutShort whether the search ran out of steps, so that a better set may exist
 */
public record Hint(@Nullable IdSet zones, boolean preferred, boolean cutShort) {
    /** What the policy {@code none} says. */
    public static final Hint NONE = new Hint(null, false, false);
}
