package io.ullage.agent.metrics;

import io.ullage.agent.guard.Loans;
import io.ullage.agent.guard.ObjectiveStatus;
import io.ullage.core.lending.LatencyFigure;
import io.ullage.core.lending.LatencyLending;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.function.Supplier;

/** How each service's objective stands. */
record ObjectiveMetrics(Metrics metrics, Supplier<Loans> loans) {
    void describe() {
        figure(
                "ullage_objective_bound_seconds",
                "The bound on a service's latency.",
                status -> OptionalDouble.of(status.objective().bound().toNanos() / 1e9));
        figure(
                "ullage_objective_latency_seconds",
                "Its latency in the last window, at the objective's percentile, if known.",
                status -> status.figure() instanceof LatencyFigure.Measured measured
                        ? OptionalDouble.of(measured.latencyNs() / 1e9)
                        : OptionalDouble.empty());
        figure(
                "ullage_objective_known",
                "1 while its latency is known.",
                status -> OptionalDouble.of(status.figure() instanceof LatencyFigure.Measured ? 1 : 0));
        figure(
                "ullage_objective_batch_cpu_cores",
                "What batch is cut back to for its sake, if it is.",
                status -> status.cut().millicores() == LatencyLending.UNCUT
                        ? OptionalDouble.empty()
                        : OptionalDouble.of(status.cut().millicores() / 1e3));
    }

    private void figure(String name, String help, Function<ObjectiveStatus, OptionalDouble> value) {
        metrics.gauge(
                name,
                help,
                out -> loans.get()
                        .objectives()
                        .forEach((service, status) -> value.apply(status).ifPresent(known -> out.call(known, service))),
                "service");
    }
}
