package io.ullage.core.settings;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Map;

/**
 * A bound on a service's own latency.
 *
 * @param percentile the share of its requests that are to be within the bound, in percent
 * @param window how long each figure is gathered for
 * @param floorMillicores the least that batch is cut back to for its sake
 */
public record LatencyObjective(
        Duration bound, double percentile, Duration window, long floorMillicores, Source source) {
    /** Where the figure comes from. */
    public sealed interface Source {}

    /** @param labels those that a series must have. All such series count together */
    public record PrometheusHistogram(String url, String name, Map<String, String> labels) implements Source {}

    /** @param interval from one request to the next */
    public record HttpRequest(String url, Duration interval) implements Source {}

    /** A line that is answered with a line. */
    public record TcpLine(String host, int port, String line, Duration interval) implements Source {}

    /** As in {@code p99.9}. */
    public String percentileLabel() {
        return "p" + BigDecimal.valueOf(percentile).stripTrailingZeros().toPlainString();
    }
}
