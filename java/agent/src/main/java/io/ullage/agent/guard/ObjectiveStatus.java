package io.ullage.agent.guard;

import io.ullage.core.lending.LatencyFigure;
import io.ullage.core.lending.LatencyLending;
import io.ullage.core.settings.LatencyObjective;
import org.jspecify.annotations.Nullable;

/**
 * How a service's objective stands.
 *
 * @param figure null until the first window has ended
 * @param unknownWindows how many figures running have been unknown
 */
public record ObjectiveStatus(
        LatencyObjective objective, @Nullable LatencyFigure figure, LatencyLending.Cut cut, int unknownWindows) {}
