package io.ullage.bench;

import io.ullage.bench.Target.Figure;
import io.ullage.cli.output.Output;
import io.ullage.cli.output.Table;
import io.ullage.cli.output.Terminal;
import io.ullage.core.sampling.Medians;
import io.ullage.harness.ScratchCgroup;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
        name = "scripts/bench",
        mixinStandardHelpOptions = true,
        description = "Run the benchmarks. Exits 1 if a target is missed.")
public final class Bench implements Callable<Integer> {
    private interface Body {
        List<Figure> run(boolean quick) throws Exception;
    }

    private record Entry(String name, String about, boolean needsCgroups, Body body) {}

    private static final List<Entry> ALL = List.of(
            new Entry("day-steady", "a backlog beside a service whose memory is steady", true, DayBench::steady),
            new Entry("day-swinging", "the same where its peak is twice its mean", true, DayBench::swinging),
            new Entry("day-spiky", "the same where it is three times", true, DayBench::spiky),
            new Entry(
                    "kernels", "libullage's set and ring kernels against Java, under JMH", false, NativeOpsBench::run),
            new Entry(
                    "sweep", "a sweep of 1,000 cgroups against a bare C loop and runc's reader", true, SweepBench::run),
            new Entry("stream", "from a sweep to a gRPC subscriber, against an echo", true, StreamBench::run),
            new Entry("cpu", "a service beside CPU-bound batch, against cpu.idle alone", true, CpuBench::plain),
            new Entry(
                    "cpu-neighbour",
                    "the same with a third cgroup that works in bursts",
                    true,
                    CpuBench::withNeighbour),
            new Entry("cpu-no-idle", "the same with cpu.idle switched off", true, CpuBench::withoutIdle),
            new Entry("cpu-process", "the same on the per-process back end", false, CpuBench::byProcess),
            new Entry(
                    "objective",
                    "short requests with an objective, beside batch that forks",
                    true,
                    CpuBench::withObjective),
            new Entry("lock", "the wait for a lock that a starved job holds", true, LockBench::run),
            new Entry("memory", "the demo's memory scenario", true, ScenarioBench::memory),
            new Entry("redis", "Redis grows into what five jobs hold, against a fixed cap", true, RedisBench::run),
            new Entry("cache", "pgbench on a cached table, beside jobs that grow and stream", true, CacheBench::run),
            new Entry("network", "the demo's network scenario", true, ScenarioBench::network),
            new Entry("disk", "the demo's disk scenario", true, ScenarioBench::disk),
            new Entry("postgres", "pgbench at 30% of its maximum, beside xz", true, PostgresBench::run),
            new Entry(
                    "reaction",
                    "from a wait behind batch or memory growth to the squeeze, among 2,000 workloads",
                    true,
                    ReactionBench::run),
            new Entry("probe", "the run-queue probe against a known load, and its cost", true, ProbeBench::run),
            new Entry(
                    "placement",
                    "the search for NUMA nodes against the kubelet's merge, under JMH",
                    false,
                    PlacementBench::run),
            new Entry(
                    "admission",
                    "Admit against a round trip, an fsync and the cgroup writes; and at scale",
                    true,
                    AdmissionBench::run),
            new Entry(
                    "eviction",
                    "from overload to the first eviction, against preset katalyst",
                    true,
                    EvictionBench::overload),
            new Entry("spikes", "evictions in 100 spikes of a second", true, EvictionBench::spikes),
            new Entry(
                    "advisor",
                    "an advisor round against a sweep, and a replay against real time",
                    true,
                    AdvisorBench::run),
            new Entry("nri", "replies to a runtime's events, among 250 pods", true, NriBench::run),
            new Entry(
                    "fleet",
                    "the writes of a steady node, and how soon a dead agent shows",
                    true,
                    FleetBench::steadyNode),
            new Entry(
                    "webhook",
                    "the conversion of a pod against an echo on the same server",
                    false,
                    FleetBench::webhook),
            new Entry("burst", "1,000 pinned pods onto 50 nodes, under each cache", false, BurstBench::run),
            new Entry("extender", "filter and score over 5,000 nodes against 500", false, ExtenderBench::run),
            new Entry(
                    "extender-cpu", "the extender's CPU time for each pod that it binds", false, ExtenderCpuBench::run),
            new Entry(
                    "katalyst", "Katalyst's calls among 250 pods against an echo, under JMH", true, KatalystBench::run),
            new Entry(
                    "footprint",
                    "the agent's CPU and memory with 250 live pods, and with 2,000",
                    true,
                    FootprintBench::steady),
            new Entry(
                    "restart",
                    "from a crash until the guard works again, among 250 live pods",
                    true,
                    FootprintBench::restart),
            new Entry(
                    "launcher",
                    "run and batch of a command that does nothing, against a bare JVM",
                    true,
                    QueueBench::launcher),
            new Entry("backlog", "1,000 short jobs, against xargs and GNU parallel", true, QueueBench::backlog),
            new Entry("thirds", "40 jobs that each take a third of the loan", true, QueueBench::thirds),
            new Entry("crowd", "10,000 waiting jobs against 1,000", true, QueueBench::crowd),
            new Entry("soak", "30 minutes of churning workloads and injected faults", true, SoakBench::soak),
            new Entry("kills", "200 kills of the agent at random moments", true, SoakBench::kills),
            new Entry("costs", "the agent's memory, and the start of get against a bare JVM", true, CostBench::run));

    @Option(names = "--list", description = "Name the benchmarks.")
    private boolean list;

    @Option(
            names = "--quick",
            description = "Run each just long enough to see that it works. Only a fault of correctness fails.")
    private boolean quick;

    @Option(names = "-o", paramLabel = "FORMAT", description = "table, json or yaml.")
    private Output output = Output.TABLE;

    @Parameters(paramLabel = "NAME")
    private List<String> names = new ArrayList<>();

    private Bench() {}

    public static void main(String[] args) {
        System.exit(new CommandLine(new Bench())
                .setCaseInsensitiveEnumValuesAllowed(true)
                .execute(args));
    }

    @Override
    public Integer call() throws Exception {
        if (list) {
            var table = new Table("NAME", "MEASURES");
            ALL.forEach(entry -> table.row(entry.name(), entry.about()));
            output.print(ALL.stream().map(Entry::name).toList(), table::toString);
            return 0;
        }
        if (!ALL.stream().map(Entry::name).toList().containsAll(names)) {
            Terminal.warn("no such benchmark among " + names + "; --list names them");
            return 2;
        }
        Map<String, List<Figure>> results = new LinkedHashMap<>();
        for (Entry entry : ALL) {
            if (names.isEmpty() || names.contains(entry.name())) {
                Terminal.warn("measuring " + entry.about());
                results.put(
                        entry.name(),
                        entry.needsCgroups() && !ScratchCgroup.isAvailable()
                                ? List.of(new Figure(
                                        entry.about(),
                                        null,
                                        null,
                                        null,
                                        false,
                                        "skipped: " + ScratchCgroup.REQUIREMENT))
                                : entry.body().run(quick));
            }
        }
        output.print(results, () -> table(results));
        List<Figure> failed = results.values().stream()
                .flatMap(List::stream)
                .filter(figure -> figure.failsTheRun(quick))
                .toList();
        failed.forEach(figure -> Terminal.warn("missed: " + figure.what() + " is " + figure.value()));
        return failed.isEmpty() ? 0 : 1;
    }

    private static String table(Map<String, List<Figure>> results) {
        var table = new Table("NAME", "FIGURE", "VALUE", "BUDGET", "MET", "DETAIL");
        results.forEach((name, figures) -> figures.forEach(figure -> table.row(
                name,
                figure.what(),
                figure.value(),
                figure.budget(),
                figure.met() == null ? null : figure.met() ? "yes" : "NO",
                figure.detail())));
        return table.toString();
    }

    static double median(Collection<Long> values) {
        return (double) Medians.of(values).orElseThrow();
    }

    static long p99(Collection<Long> values) {
        return values.stream().sorted().toList().get(values.size() * 99 / 100);
    }
}
