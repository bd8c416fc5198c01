package io.ullage.agent.latency;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.failure.Failure;
import io.ullage.core.lending.LatencyBuckets;
import io.ullage.core.lending.LatencyFigure;
import io.ullage.core.settings.LatencyObjective;
import io.ullage.formats.prometheus.HistogramText;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import org.jspecify.annotations.Nullable;

/** The latency that a service's own histogram has counted from one scrape to the next. */
final class ScrapedHistogram implements LatencySource {
    private final LatencyObjective objective;
    private final LatencyObjective.PrometheusHistogram histogram;
    private @Nullable LatencyBuckets last;
    private boolean started;

    ScrapedHistogram(LatencyObjective objective, LatencyObjective.PrometheusHistogram histogram) {
        this.objective = objective;
        this.histogram = histogram;
    }

    @Override
    public long sample() {
        if (!started) {
            started = true;
            endWindow(0); // The first window needs counts to start from.
        }
        return Long.MAX_VALUE;
    }

    @Override
    public LatencyFigure endWindow(long nowNs) {
        LatencyBuckets before = last;
        last = null;
        try {
            last = HttpGet.read(
                    histogram.url(),
                    objective.window(),
                    body -> HistogramText.read(
                            new BufferedReader(new InputStreamReader(body, UTF_8)),
                            histogram.name(),
                            histogram.labels()));
        } catch (IOException e) {
            return new LatencyFigure.Unknown(nowNs, Failure.describe(e));
        }
        return before == null
                ? new LatencyFigure.Unknown(nowNs, "its histogram has been read only once")
                : last.since(before, objective, nowNs);
    }
}
