package io.ullage.agent.advisor;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.sampling.MutableUsageRow;
import io.ullage.agent.sampling.SweepRates;
import io.ullage.agent.sampling.UsageRow;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.nodesample.NodeInventory;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.sampling.Field;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.ActiveThreadCounter;
import io.ullage.linux.sampling.Meter;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/** Builds a sample of the node from each sweep. Called only on the sampler's thread. */
final class NodeSampleBuilder {
    private static final Path NUMA_NODES = Path.of("/sys/devices/system/node");
    private static final int CENSUS_READS = 2048;

    /** Threads that outnumber their CPUs by much wait all the time, so below this none are counted. */
    private static final long CROWDED_STALL_PERMILLE = 500;

    /** Stands in for that where there is no PSI. */
    private static final long BUSY_MILLICORES = 500;

    /** @param known by uid */
    record SampleWithAllocations(NodeSample sample, Map<String, Generation> known, long atNs) {
        Allocation of(WorkloadInfo workload) {
            return requireNonNull(known.get(workload.uid())).allocation();
        }
    }

    record Generation(Allocation allocation, WorkloadInfo workload) {}

    private final Backend backend;
    private final InstantSource clock;
    private Map<String, Generation> known = Map.of();
    private @Nullable Snapshot inventoryFrom;
    private @Nullable NodeInventory inventory;

    /** It starts from the time, so that a recording that spans a restart has no number twice. */
    private long serial;

    NodeSampleBuilder(Backend backend, InstantSource clock) {
        this.clock = clock;
        serial = clock.millis() * 1000;
        this.backend = backend;
    }

    @SuppressWarnings("ReferenceEquality") // A snapshot is replaced only when it has changed.
    SampleWithAllocations build(SweepRates rates) {
        List<Allocation> allocations = rates.snapshot().allocations();
        if (inventory == null || rates.snapshot() != inventoryFrom) {
            inventoryFrom = rates.snapshot();
            inventory = new NodeInventory(NodeResources.of(inventoryFrom.layout()), workloadsOf(allocations));
        }
        List<WorkloadUsage> uses = new ArrayList<>(allocations.size());
        for (WorkloadInfo workload : inventory.workloads()) {
            MutableUsageRow row = requireNonNull(rates.rows().get(workload.name()));
            uses.add(useOf(row.usage(), row.meter()));
        }
        // Batch waits by design. Its threads matter only when a service's do.
        var census = new ActiveThreadCounter(CENSUS_READS);
        if (countThreads(census, false, allocations, uses)) {
            countThreads(census, true, allocations, uses);
        }
        var sample = new NodeSample(
                TimeUnit.NANOSECONDS.toMillis(rates.atNs()),
                clock.millis(),
                inventory,
                uses,
                unmanagedMillicores(rates, uses),
                nodeUses(rates, inventory.resources()),
                new NodeSample.Lent(
                        rates.loans().cpu().millicores(),
                        rates.loans().memory().bytes(),
                        rates.loans().diskBytesPerSecond()));
        return new SampleWithAllocations(sample, known, rates.atNs());
    }

    private List<WorkloadInfo> workloadsOf(List<Allocation> allocations) {
        Map<String, Generation> before = known;
        known = new LinkedHashMap<>();
        for (Allocation allocation : allocations) {
            Generation earlier = before.get(allocation.uid());
            known.put(
                    allocation.uid(),
                    earlier != null && earlier.allocation().equals(allocation)
                            ? earlier
                            : new Generation(allocation, WorkloadInfo.of(serial++, allocation)));
        }
        return known.values().stream().map(Generation::workload).toList();
    }

    /**
     * At least one thread waited for as long as it stalled, so use and stall together are the least its load can be.
     */
    private static WorkloadUsage useOf(UsageRow usage, Meter meter) {
        if (meter.isEmpty()) {
            return new WorkloadUsage(0, 0, 0, 0, 0, 0); // Without cgroups, a pod with no process has no files.
        }
        MemoryAccount memory = meter.memory();
        return new WorkloadUsage(
                usage.millicores(),
                usage.millicores() == Field.UNKNOWN
                        ? Field.UNKNOWN
                        : usage.millicores() + Math.max(0, usage.cpuStallPermille()),
                usage.cpuStallPermille() == Field.UNKNOWN
                        ? Field.UNKNOWN
                        : Math.max(0, usage.cpuStallPermille() - Math.max(0, usage.throttledPermille())),
                memory == null ? Field.UNKNOWN : memory.owned(),
                memory == null ? Field.UNKNOWN : memory.cache(),
                usage.memoryStallPermille());
    }

    /** Returns whether any workload was crowded enough. */
    private boolean countThreads(
            ActiveThreadCounter census, boolean batch, List<Allocation> allocations, List<WorkloadUsage> uses) {
        boolean counted = false;
        for (int i = 0; i < uses.size() && !census.isSpent(); i++) {
            WorkloadUsage use = uses.get(i);
            boolean crowded = use.stallPermille() == Field.UNKNOWN
                    ? use.millicores() >= (batch ? 0 : BUSY_MILLICORES)
                    : use.loadMillicores() - use.millicores() >= CROWDED_STALL_PERMILLE;
            if (crowded && allocations.get(i).isBatch() == batch) {
                uses.set(
                        i,
                        use.withLoad(Math.max(
                                use.millicores(),
                                1000L * census.countActive(backend.workloads().processes(allocations.get(i))))));
                counted = true;
            }
        }
        return counted;
    }

    /** Against a slice or a quota, what the CPUs do besides does not count. */
    private static long unmanagedMillicores(SweepRates rates, List<WorkloadUsage> uses) {
        Snapshot snapshot = rates.snapshot();
        if (snapshot.settings().capacity().millicores() != null
                || snapshot.capacity().isQuotaLimited()) {
            return 0;
        }
        long busy = sum(snapshot.capacity().cpus(), rates.busyMillicoresOfCpu());
        return busy == Field.UNKNOWN
                ? busy
                : Math.max(
                        0,
                        busy
                                - uses.stream()
                                        .mapToLong(use -> Math.max(0, use.millicores()))
                                        .sum());
    }

    private static SortedMap<Integer, NodeSample.NodeUse> nodeUses(SweepRates rates, NodeResources resources) {
        SortedMap<Integer, NodeSample.NodeUse> nodes = new TreeMap<>();
        resources.nodes().forEach((node, all) -> {
            IdSet cpus = all.intersect(resources.shared());
            long busy = sum(cpus, rates.busyMillicoresOfCpu());
            List<String> meminfo = KernelFiles.readWords(NUMA_NODES.resolve("node" + node + "/meminfo"));
            nodes.put(
                    node,
                    new NodeSample.NodeUse(
                            busy == Field.UNKNOWN ? busy : Math.max(0, busy - sum(cpus, rates.niceMillicoresOfCpu())),
                            bytesAfter("MemTotal:", meminfo),
                            bytesAfter("MemFree:", meminfo)));
        });
        return nodes;
    }

    private static long bytesAfter(String key, List<String> words) {
        return words.contains(key) ? 1024 * Long.parseLong(words.get(words.indexOf(key) + 1)) : Field.UNKNOWN;
    }

    private static long sum(IdSet cpus, IntToLongFunction millicores) {
        return cpus.stream().mapToLong(millicores).reduce(Field.UNKNOWN, Field::sum);
    }
}
