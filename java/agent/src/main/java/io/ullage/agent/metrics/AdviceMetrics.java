package io.ullage.agent.metrics;

import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.ullage.core.advisor.CycleResult;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/** Headroom, pools and pressure, as of the last round. Before the first there are none. */
record AdviceMetrics(Metrics metrics, Supplier<Optional<CycleResult>> latest) {
    void describe() {
        gauge(
                "ullage_headroom_cpu_cores",
                "The CPUs that batch can be promised.",
                (round, out) -> out.call(round.advice().headroom().millicores() / 1e3));
        gauge(
                "ullage_headroom_memory_bytes",
                "The memory that batch can be promised.",
                (round, out) -> out.call((double) round.advice().headroom().memoryBytes()));
        gauge(
                "ullage_pool_cpus",
                "The size of each pool.",
                (round, out) -> round.advice()
                        .pools()
                        .forEach(pool -> out.call(pool.cpus().size(), pool.name())),
                "pool");
        gauge(
                "ullage_pressure",
                "1 while a strategy's condition holds.",
                (round, out) -> round.decision()
                        .reports()
                        .forEach(report -> out.call(
                                report.condition() ? 1 : 0, report.strategy().label())),
                "strategy");
    }

    private void gauge(
            String name, String help, BiConsumer<CycleResult, GaugeWithCallback.Callback> values, String... labels) {
        metrics.gauge(name, help, out -> latest.get().ifPresent(round -> values.accept(round, out)), labels);
    }
}
