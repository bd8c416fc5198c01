package io.ullage.agent.latency;

import io.ullage.core.lending.LatencyFigure;
import io.ullage.core.settings.LatencyObjective;
import java.io.IOException;
import java.io.OutputStream;

/** Gathers one objective's figures. Each call may block for a window at most. For one thread. */
public interface LatencySource extends AutoCloseable {
    static LatencySource of(LatencyObjective objective) {
        if (objective.source() instanceof LatencyObjective.PrometheusHistogram histogram) {
            return new ScrapedHistogram(objective, histogram);
        }
        if (objective.source() instanceof LatencyObjective.TcpLine line) {
            return new TimedRequests(objective, line.interval(), new TcpExchange(line, objective.window()));
        }
        var request = (LatencyObjective.HttpRequest) objective.source();
        return new TimedRequests(
                objective,
                request.interval(),
                () -> HttpGet.read(
                        request.url(), objective.window(), body -> body.transferTo(OutputStream.nullOutputStream())));
    }

    /** Does what is due within a window, and returns how long after this call the next is due. */
    long sample();

    LatencyFigure endWindow(long nowNs);

    @Override
    default void close() throws IOException {}
}
