package io.ullage.agent.metrics;

import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.ullage.agent.sampling.ServiceMonitor;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.sampling.Field;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;

/**
 * Each service's times as counters, so that a scrape misses nothing between two readings. Unknown figures are left out.
 */
record ServiceMetrics(Metrics metrics, Supplier<ServiceMonitor.Reading> latest) {
    void describe() {
        seconds("ullage_service_cpu_seconds_total", "A service's CPU time.", ServiceTimes::cpuMs);
        seconds(
                "ullage_service_throttled_seconds_total",
                "The time for which its own CPU limit held it back.",
                ServiceTimes::throttledMs);
        seconds(
                "ullage_service_behind_batch_seconds_total",
                "The time that its threads waited for a CPU on which batch ran.",
                ServiceTimes::behindBatchMs);
        metrics.counter(
                "ullage_service_stall_seconds_total",
                "The time in which some of its threads waited for a resource.",
                out -> latest.get().totals().forEach((name, total) -> {
                    report(out, total.cpuStallMs(), name, "cpu");
                    report(out, total.memoryStallMs(), name, "memory");
                    report(out, total.ioStallMs(), name, "io");
                }),
                "name",
                "resource");
        metrics.gauge(
                "ullage_service_needed_memory_bytes",
                "The memory that it holds, and its cache in use.",
                out -> latest.get().sample().services().stream()
                        .filter(service -> service.neededBytes() != Field.UNKNOWN)
                        .forEach(service -> out.call((double) service.neededBytes(), service.name())),
                "name");
        metrics.gauge(
                "ullage_services_omitted",
                "The services beyond those that have series.",
                out -> out.call(latest.get().sample().omitted()));
    }

    private void seconds(String name, String help, ToLongFunction<ServiceTimes> ms) {
        metrics.counter(
                name,
                help,
                out -> latest.get().totals().forEach((service, total) -> report(out, ms.applyAsLong(total), service)),
                "name");
    }

    private static void report(CounterWithCallback.Callback out, long ms, String... labels) {
        if (ms != Field.UNKNOWN) {
            out.call(ms / 1e3, labels);
        }
    }
}
