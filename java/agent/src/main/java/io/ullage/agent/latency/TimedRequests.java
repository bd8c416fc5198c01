package io.ullage.agent.latency;

import io.ullage.core.failure.Failure;
import io.ullage.core.lending.LatencyFigure;
import io.ullage.core.settings.LatencyObjective;
import java.io.Closeable;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.Arrays;
import org.agrona.collections.LongArrayList;

/**
 * The latency of requests that the agent sends itself. One that times out counts as slow, and any other failure not at
 * all.
 */
final class TimedRequests implements LatencySource {
    /** One request, and the wait for its whole answer. */
    interface Exchange extends Closeable {
        void run() throws IOException;

        @Override
        default void close() throws IOException {}
    }

    private final LatencyObjective objective;
    private final long intervalNs;
    private final Exchange exchange;
    private final LongArrayList tookNs = new LongArrayList();
    private int failures;
    private String lastFailure = "no request was sent";

    TimedRequests(LatencyObjective objective, Duration interval, Exchange exchange) {
        this.objective = objective;
        this.exchange = exchange;
        intervalNs = interval.toNanos();
    }

    @Override
    public long sample() {
        long startNs = System.nanoTime();
        try {
            exchange.run();
            record(System.nanoTime() - startNs);
        } catch (SocketTimeoutException slow) {
            record(System.nanoTime() - startNs);
        } catch (IOException e) {
            failures++;
            lastFailure = Failure.describe(e);
        }
        return intervalNs;
    }

    /** The requests that were due during a slow one would have been slow too. */
    private void record(long latencyNs) {
        tookNs.addLong(latencyNs);
        for (long waitNs = Math.min(latencyNs, objective.window().toNanos()) - intervalNs;
                waitNs > 0;
                waitNs -= intervalNs) {
            tookNs.addLong(waitNs);
        }
    }

    @Override
    public LatencyFigure endWindow(long nowNs) {
        long[] sorted = tookNs.toLongArray();
        boolean known = sorted.length > failures;
        tookNs.clear();
        failures = 0;
        if (!known) {
            return new LatencyFigure.Unknown(nowNs, lastFailure);
        }
        Arrays.sort(sorted);
        long missed = Arrays.stream(sorted)
                .filter(ns -> ns > objective.bound().toNanos())
                .count();
        int rank = (int) Math.ceil(sorted.length * objective.percentile() / 100);
        return new LatencyFigure.Measured(nowNs, sorted[rank - 1], (double) missed / sorted.length);
    }

    @Override
    public void close() throws IOException {
        exchange.close();
    }
}
