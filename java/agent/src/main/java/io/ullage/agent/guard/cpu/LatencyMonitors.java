package io.ullage.agent.guard.cpu;

import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.latency.LatencySource;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.lending.LatencyFigure;
import io.ullage.core.settings.LatencyObjective;
import java.util.HashMap;
import java.util.Map;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** Measures each objective on a thread of its own, since a service that is slow must delay nothing else. */
final class LatencyMonitors implements AutoCloseable {
    /** A source that has given nothing for this many windows is stuck, as in a lookup of its host. */
    private static final int STALE_WINDOWS = 3;

    private final class Monitor {
        final LatencyObjective objective;
        final LatencySource source;
        final DutyCycle thread;
        volatile @Nullable LatencyFigure figure;
        private final long startNs = context.runtime().nowNs();
        private long windowEndNs;
        private boolean favoured;

        Monitor(LatencyObjective objective) {
            this.objective = objective;
            source = LatencySource.of(objective);
            windowEndNs = startNs + objective.window().toNanos();
            thread = context.runtime().dutyCycle("latency", this::step, context.failures()::addFailure);
        }

        private long step(long nowNs) {
            if (!favoured) { // Its own wait for a CPU would count as the service's.
                favoured = true;
                context.runtime().favourThisThread();
            }
            if (nowNs - windowEndNs >= 0) {
                windowEndNs = nowNs + objective.window().toNanos();
                figure = source.endWindow(nowNs);
                onFigure.run();
            }
            return nowNs + Math.min(windowEndNs - nowNs, source.sample());
        }

        /** A stale figure becomes a new unknown one in each window. */
        @Nullable
        LatencyFigure latest(long nowNs) {
            LatencyFigure last = figure;
            long sinceNs = last == null ? startNs : last.atNs();
            long windows = (nowNs - sinceNs) / objective.window().toNanos();
            return windows < STALE_WINDOWS
                    ? last
                    : new LatencyFigure.Unknown(
                            sinceNs + windows * objective.window().toNanos(), "its last figure is stale");
        }

        /** The thread may be waiting for its service, so another one waits for it. */
        void retire() {
            var closer = new Thread(() -> CloseHelper.quietCloseAll(thread, source), "latency-closer");
            closer.setDaemon(true);
            closer.start();
        }
    }

    private final GuardContext context;
    private final Runnable onFigure;
    private final Map<String, Monitor> monitors = new HashMap<>();

    LatencyMonitors(GuardContext context, Runnable onFigure) {
        this.context = context;
        this.onFigure = onFigure;
    }

    void follow(Map<String, LatencyObjective> objectives) {
        monitors.entrySet().removeIf(entry -> {
            boolean outdated = !entry.getValue().objective.equals(objectives.get(entry.getKey()));
            if (outdated) {
                entry.getValue().retire();
            }
            return outdated;
        });
        objectives.forEach((service, objective) -> monitors.computeIfAbsent(service, unused -> {
            var monitor = new Monitor(objective);
            monitor.thread.start();
            return monitor;
        }));
    }

    Map<String, LatencyFigure> latest(long nowNs) {
        Map<String, LatencyFigure> figures = new HashMap<>();
        monitors.forEach((service, monitor) -> figures.compute(service, (unused, none) -> monitor.latest(nowNs)));
        return figures;
    }

    @Override
    public void close() {
        follow(Map.of());
    }
}
