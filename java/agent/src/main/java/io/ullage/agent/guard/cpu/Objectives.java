package io.ullage.agent.guard.cpu;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.ObjectiveStatus;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.LatencyFigure;
import io.ullage.core.lending.LatencyLending;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** The services' objectives, each with its latest figure and its cut. */
record Objectives(Map<String, ObjectiveStatus> byService) {
    static final Objectives NONE = new Objectives(Map.of());

    /** One unknown figure is common, as at a service's restart. */
    private static final int UNKNOWN_WINDOWS_LOGGED = 2;

    /** An objective that has changed starts anew. */
    Objectives next(Budget budget, CpuLending.Reading reading) {
        Map<String, ObjectiveStatus> next = new TreeMap<>();
        budget.settings().objectives().forEach((service, objective) -> {
            ObjectiveStatus status = byService.get(service);
            if (status == null || !status.objective().equals(objective)) {
                status = new ObjectiveStatus(objective, null, LatencyLending.Cut.NONE, 0);
            }
            LatencyFigure figure = reading.latencies().get(service);
            next.put(
                    service,
                    figure == null || figure.equals(status.figure())
                            ? status
                            : taking(status, figure, budget, reading));
        });
        return new Objectives(next);
    }

    private static ObjectiveStatus taking(
            ObjectiveStatus status, LatencyFigure figure, Budget budget, CpuLending.Reading reading) {
        var policy = new LatencyLending(status.objective(), budget.capacity().millicores());
        return new ObjectiveStatus(
                status.objective(),
                figure,
                budget.batchRuns()
                        ? policy.next(status.cut(), figure, reading.batch().millicores())
                        : LatencyLending.Cut.NONE,
                figure instanceof LatencyFigure.Unknown ? status.unknownWindows() + 1 : 0);
    }

    CpuLending.Ceiling ceiling() {
        return byService.entrySet().stream()
                .filter(entry -> entry.getValue().cut().millicores() != LatencyLending.UNCUT)
                .map(entry -> new CpuLending.Ceiling(
                        entry.getValue().cut().millicores(), describe(entry.getKey(), entry.getValue())))
                .reduce(CpuLending.Ceiling.NONE, CpuLending.Ceiling::lower);
    }

    private static String describe(String service, ObjectiveStatus status) {
        return status.figure() instanceof LatencyFigure.Measured measured
                ? String.format(
                        Locale.ROOT,
                        "the %s of %s is %.3f ms, against a bound of %.3f ms",
                        status.objective().percentileLabel(),
                        service,
                        measured.latencyNs() / 1e6,
                        status.objective().bound().toNanos() / 1e6)
                : "the latency of " + service + " is unknown";
    }

    /** Returns an event for each latency that has become unknown, or known again, and for each cut that was no use. */
    List<PendingEvent> eventsSince(Objectives earlier) {
        List<PendingEvent> events = new ArrayList<>(0);
        byService.forEach((service, status) -> {
            ObjectiveStatus before = earlier.byService.getOrDefault(service, status);
            if (status.figure() instanceof LatencyFigure.Unknown unknown) {
                if (status.unknownWindows() == UNKNOWN_WINDOWS_LOGGED
                        && before.unknownWindows() < UNKNOWN_WINDOWS_LOGGED) {
                    events.add(new PendingEvent(
                            Event.Kind.UNMEASURED, null, describe(service, status) + ": " + unknown.cause()));
                }
            } else if (before.unknownWindows() >= UNKNOWN_WINDOWS_LOGGED && status.figure() != null) {
                events.add(new PendingEvent(Event.Kind.ADVISED, null, "measured again: " + describe(service, status)));
            } else if (before.cut().baseline() != null
                    && status.cut().restWindows() > 0
                    && status.cut().millicores() > before.cut().millicores()) {
                events.add(new PendingEvent(
                        Event.Kind.RELAXED,
                        null,
                        "cutting batch to " + Amounts.cpu(before.cut().millicores()) + " CPU did not help: "
                                + describe(service, status)));
            }
        });
        return events;
    }
}
