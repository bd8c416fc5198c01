package io.ullage.bench;

import io.ullage.bench.Target.Figure;
import io.ullage.core.advisor.AdvisorCycle;
import io.ullage.core.nodesample.NodeInventory;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import io.ullage.formats.state.Recordings;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.sampling.Sampler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;

/** The policies' own cost, on a model machine of 256 CPUs. */
final class AdvisorBench {
    private static final int CPUS = 256;
    private static final int PODS = 250;

    private AdvisorBench() {}

    static List<Figure> run(boolean quick) throws IOException {
        NodeInventory few = inventory(PODS);
        NodeInventory many = inventory(10 * PODS);
        var ofFew = new AdvisorCycle(List.of());
        var ofMany = new AdvisorCycle(List.of());
        List<Long> fewNs = new ArrayList<>();
        List<Long> manyNs = new ArrayList<>();
        List<Long> sweepNs = new ArrayList<>();
        try (var scratch = ScratchCgroup.create();
                var sampler = Sampler.withSpareDescriptors()) {
            for (int pod = 0; pod < PODS; pod++) {
                Cgroup cgroup = scratch.child("pod" + pod);
                sampler.add(CgroupFiles.of(cgroup).sampleFiles(cgroup));
            }
            for (int second = 0; second < (quick ? 3 : 501); second++) {
                NodeSample small = sample(few, second);
                NodeSample large = sample(many, second);
                fewNs.add(time(() -> ofFew.next(small, Settings.DEFAULTS)));
                manyNs.add(time(() -> ofMany.next(large, Settings.DEFAULTS)));
                sweepNs.add(time(() -> sampler.sweep(false)));
            }
        }
        return List.of(
                Target.ROUND_OVER_SWEEP.measured(
                        Bench.median(fewNs) / Bench.median(sweepNs),
                        "%.2f ms against %.2f",
                        Bench.median(fewNs) / 1e6,
                        Bench.median(sweepNs) / 1e6),
                Target.MANY_OVER_FEW_IN_A_ROUND.measured(
                        Bench.median(manyNs) / Bench.median(fewNs), "%.2f ms", Bench.median(manyNs) / 1e6),
                replay(few, quick ? 10 : 4 * 3600));
    }

    private static Figure replay(NodeInventory inventory, int seconds) throws IOException {
        try (var box = new Sandbox(null)) {
            Path file = box.directory.resolve("day.rec");
            try (var out = Files.newBufferedWriter(file)) {
                out.write(Recordings.FORMAT.header("boot"));
                Function<NodeSample, String> writer = Recordings.writer();
                for (int second = 0; second < seconds; second++) {
                    out.write(writer.apply(sample(inventory, second)));
                }
            }
            long startNs = System.nanoTime();
            box.ullage("replay", "day.rec", "-o", "json").json();
            double took = (System.nanoTime() - startNs) / 1e9;
            return Target.REPLAY_SPEED.measured(
                    seconds / took,
                    "%d s of %d pods, %s, in %.1f s",
                    seconds,
                    PODS,
                    Amounts.bytes(Files.size(file)),
                    took);
        }
    }

    private static long time(Runnable work) {
        long startNs = System.nanoTime();
        work.run();
        return System.nanoTime() - startNs;
    }

    private static NodeInventory inventory(int pods) {
        IdSet all = IdSet.below(CPUS);
        SortedMap<Integer, IdSet> nodes = new TreeMap<>();
        IntStream.range(0, 8)
                .forEach(node -> nodes.put(node, IdSet.of(all.stream().filter(cpu -> cpu / 32 == node))));
        return new NodeInventory(
                new NodeResources(
                        all,
                        all,
                        IdSet.EMPTY,
                        CPUS * 1000L,
                        1L << 40,
                        IntStream.range(0, CPUS / 2)
                                .mapToObj(core -> IdSet.of(2 * core, 2 * core + 1))
                                .toList(),
                        nodes),
                IntStream.range(0, pods)
                        .mapToObj(pod -> new WorkloadInfo(
                                pod,
                                "p" + pod,
                                "default/p" + pod,
                                pod % 5 == 0 ? Level.RECLAIMED : Level.SHARED,
                                0,
                                30_000,
                                new ColocationOptions("pool" + pod % 4, false, null),
                                100,
                                0,
                                100 * Amounts.MIB))
                        .toList());
    }

    private static NodeSample sample(NodeInventory inventory, int second) {
        var random = new SplittableRandom(second);
        SortedMap<Integer, NodeSample.NodeUse> nodes = new TreeMap<>();
        inventory
                .resources()
                .nodes()
                .keySet()
                .forEach(node -> nodes.put(node, new NodeSample.NodeUse(16_000, 1L << 37, 1L << 36)));
        List<WorkloadUsage> uses = random.longs(
                        inventory.workloads().size(),
                        0,
                        1000L * CPUS / inventory.workloads().size())
                .mapToObj(millicores -> new WorkloadUsage(
                        millicores, millicores, 10, 100 * Amounts.MIB + millicores, 10 * Amounts.MIB, 0))
                .toList();
        return new NodeSample(
                second * 1000L,
                second * 1000L,
                inventory,
                uses,
                1000,
                nodes,
                new NodeSample.Lent(CPUS * 1000L, 1L << 39, Long.MAX_VALUE));
    }
}
