package io.ullage.agent.metrics;

import io.prometheus.metrics.core.metrics.CounterWithCallback;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.core.metrics.Info;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.ullage.agent.advisor.AdvisorRunner;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.guard.SqueezeLatencyRecorder;
import io.ullage.agent.sampling.SamplingLoop;
import io.ullage.agent.sampling.ServiceMonitor;
import io.ullage.agent.sampling.UsageRow;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.transport.Version;
import io.ullage.core.sampling.Field;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessStat;
import java.util.Arrays;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
import java.util.function.ToLongFunction;

/** What the agent exports. All but the reaction times are read when they are scraped, and cost nothing in between. */
public final class Metrics implements SqueezeLatencyRecorder {

    private final PrometheusRegistry registry = new PrometheusRegistry();
    private final Histogram reactions = Histogram.builder()
            .name("ullage_guard_reaction_seconds")
            .help("From the last reading that did not call for a squeeze to the end of its write.")
            .labelNames("resource")
            .classicOnly()
            .classicUpperBounds(0.01, 0.02, 0.025, 0.03, 0.04, 0.05, 0.1, 0.25, 1)
            .withoutExemplars()
            .register(registry);

    public Metrics() {
        reactions.initLabelValues("cpu");
        reactions.initLabelValues("memory");
        Info.builder()
                .name("ullage_build_info")
                .help("Which build the agent is.")
                .labelNames("version", "commit")
                .register(registry)
                .addLabelValues(Version.NUMBER, Version.COMMIT);
    }

    @Override
    public void squeezed(String resource, long tookNs) {
        reactions.labelValues(resource).observe(tookNs / 1e9);
    }

    PrometheusRegistry registry() {
        return registry;
    }

    private void describeDisks(Guard guard) {
        gauge(
                "ullage_disk_cap_bytes_per_second",
                "What batch may read, and write, on a disk where that is capped.",
                out -> guard.loans().diskCaps().entrySet().stream()
                        .filter(cap -> cap.getValue().bytes() != Long.MAX_VALUE)
                        .forEach(cap -> out.call((double) cap.getValue().bytes(), cap.getKey())),
                "disk");
    }

    public void describe(
            Conductor conductor, Guard guard, SamplingLoop sampling, AdvisorRunner advisor, EventLog events) {
        describeLending(conductor, guard, events);
        describeDisks(guard);
        new JobMetrics(this, conductor.jobs()).describe();
        new ObjectiveMetrics(this, guard::loans).describe();
        new AdviceMetrics(this, advisor::latest).describe();
        describeSampling(sampling);
        new NetworkMetrics(this, conductor::snapshot).describe();
    }

    public void describeServices(ServiceMonitor services) {
        new ServiceMetrics(this, services::latest).describe();
    }

    private void describeLending(Conductor conductor, Guard guard, EventLog events) {
        gauge(
                "ullage_capacity_cpu_cores",
                "The CPUs that Ullage may hand out.",
                () -> conductor.snapshot().capacity().millicores() / 1e3);
        gauge("ullage_capacity_memory_bytes", "The memory that Ullage may hand out.", () ->
                (double) conductor.snapshot().capacity().memoryBytes());
        gauge(
                "ullage_exclusive_cpus",
                "The CPUs that containers hold for themselves.",
                () -> conductor.snapshot().layout().exclusive().size());
        gauge(
                "ullage_loan_cpu_cores",
                "The CPUs that batch may use.",
                () -> guard.loans().cpu().millicores() / 1e3);
        gauge("ullage_loan_memory_bytes", "The memory that batch may hold.", () ->
                (double) guard.loans().memory().bytes());
        gauge(
                "ullage_protected_memory_bytes",
                "What protected work needs: the memory that it holds, and its cache in use.",
                () -> (double) guard.loans().memory().neededBytes());
        gauge(
                "ullage_batch_frozen",
                "1 while batch is frozen.",
                () -> guard.loans().cpu().frozen() ? 1 : 0);
        gauge(
                "ullage_paused",
                "1 while lending is paused.",
                () -> conductor.snapshot().paused() ? 1 : 0);
        gauge("ullage_workloads", "Admitted workloads.", out -> countByLevel(conductor, out), "level");
        counter(
                "ullage_events_total",
                "Entries in the decision log.",
                out -> Arrays.stream(Event.Kind.values())
                        .forEach(kind -> out.call((double) events.count(kind), kind.label())),
                "kind");
    }

    private static void countByLevel(Conductor conductor, GaugeWithCallback.Callback out) {
        for (Level level : Level.values()) {
            long count = conductor.snapshot().workloads().stream()
                    .filter(workload -> workload.allocation().level() == level)
                    .count();
            out.call((double) count, level.label());
        }
    }

    private void describeSampling(SamplingLoop sampling) {
        usage("ullage_usage_cpu_cores", "CPU use in the last sweep.", sampling, UsageRow::millicores, 1e3);
        usage(
                "ullage_usage_cpu_stall_ratio",
                "The share of the last sweep in which something waited for a CPU.",
                sampling,
                UsageRow::cpuStallPermille,
                1e3);
        usage("ullage_usage_memory_bytes", "Memory in use.", sampling, UsageRow::memoryBytes, 1);

        counter(
                "ullage_agent_cpu_seconds_total",
                "The agent's own CPU time.",
                () -> ProcessStat.of(Procfs.ownPid()).orElseThrow().cpuSeconds());
        gauge("ullage_agent_resident_memory_bytes", "The agent's own memory.", () -> (double)
                Procfs.bytesIn(Procfs.ROOT.resolve("self/status"), "VmRSS").orElseThrow());
        counter("ullage_sampler_sweeps_total", "Sweeps of all workloads.", () ->
                (double) sampling.cost().sweeps());
        counter(
                "ullage_sampler_sweep_seconds_total",
                "The time that they took.",
                () -> sampling.cost().sweepNs() / 1e9);
        counter("ullage_sampler_failed_reads_total", "Files that could not be read in them.", () ->
                (double) sampling.cost().failedReads());
        gauge(
                "ullage_sampler_files",
                "The files that are sampled.",
                () -> sampling.cost().files());
    }

    /** A figure that is unknown is left out, not exported as zero. */
    private void usage(
            String name, String help, SamplingLoop sampling, ToLongFunction<UsageRow> figure, double perUnit) {
        gauge(
                name,
                help,
                out -> sampling.latest().stream()
                        .filter(usage -> figure.applyAsLong(usage) != Field.UNKNOWN)
                        .forEach(usage -> out.call(figure.applyAsLong(usage) / perUnit, usage.name())),
                "name");
    }

    private void gauge(String name, String help, DoubleSupplier value) {
        gauge(name, help, out -> out.call(value.getAsDouble()));
    }

    void gauge(String name, String help, Consumer<GaugeWithCallback.Callback> values, String... labels) {
        GaugeWithCallback.builder()
                .name(name)
                .help(help)
                .labelNames(labels)
                .callback(values)
                .register(registry);
    }

    private void counter(String name, String help, DoubleSupplier value) {
        counter(name, help, out -> out.call(value.getAsDouble()));
    }

    void counter(String name, String help, Consumer<CounterWithCallback.Callback> values, String... labels) {
        CounterWithCallback.builder()
                .name(name)
                .help(help)
                .labelNames(labels)
                .callback(values)
                .register(registry);
    }
}
