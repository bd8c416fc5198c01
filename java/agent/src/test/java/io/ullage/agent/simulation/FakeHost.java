package io.ullage.agent.simulation;

import io.ullage.agent.eviction.BatchMemory;
import io.ullage.agent.guard.Tick;
import io.ullage.agent.guard.disk.DiskGuard;
import io.ullage.agent.guard.memory.MemoryGuard;
import io.ullage.agent.state.StateStore;
import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.job.JobRecord;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.lending.Capacity;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.DiskLatencies;
import io.ullage.core.lending.DiskLending;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryEstimator;
import io.ullage.core.node.Machine;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Resources;
import io.ullage.linux.cgroup.CgroupSwapper;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.host.GuardSources;
import io.ullage.linux.host.HostProbe;
import io.ullage.linux.host.MemorySources;
import io.ullage.linux.sampling.SampleFiles;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** A machine with two NUMA nodes and one disk, whose figures follow from the processes of its fake kernel. */
public final class FakeHost implements HostProbe, BatchMemory, DiskGuard.Io {
    public static final long MEMORY_BYTES = 16_384 * Amounts.MIB;
    private static final Disk DISK = new Disk("sda", "8:0");
    private static final DiskRate DISK_RATE = new DiskRate(512 * Amounts.MIB, 4000);
    private static final GuardSources SOURCES = new GuardSources(
            SampleFiles.NONE,
            false,
            new MemorySources(
                    SampleFiles.NONE,
                    false,
                    SampleFiles.NONE,
                    BackendKind.CGROUP_V2,
                    MEMORY_BYTES,
                    List.of(),
                    List.of(),
                    SampleFiles.NONE),
            SampleFiles.NONE,
            false,
            false);

    public final SimulatedRuntime runtime;
    public final Faults faults;
    public final FakeKernel kernel;
    public final FakeStore store;
    public final StateStore.Log<JobRecord> jobLog = new FakeJobLog();

    /** The launchers that have not exited. */
    public final Set<ProcessId> launchers = new HashSet<>();

    public DiskRate diskCap = DiskRate.UNLIMITED;
    /** What the probe sees in each tick of a squeeze; null without it. */
    public DiskLatencies.Split diskRequests;

    /** How often the jobs' memory has been measured. */
    public int measurements;

    private final Machine machine;
    private IdSet online;

    public FakeHost(SplittableRandom random, int cpuCount) {
        runtime = new SimulatedRuntime(random);
        faults = new Faults(runtime, random);
        kernel = new FakeKernel(runtime, faults);
        store = new FakeStore(faults);
        online = IdSet.below(cpuCount);
        IdSet half = IdSet.below(cpuCount / 2);
        List<IdSet> sockets = List.of(half, online.minus(half));
        List<Topology.NumaNode> nodes = IntStream.range(0, 2)
                .mapToObj(id -> new Topology.NumaNode(id, sockets.get(id), MEMORY_BYTES / 2, Map.of(), List.of()))
                .toList();
        var topology = new Topology(
                online,
                sockets,
                online.stream().mapToObj(IdSet::of).toList(),
                List.of(),
                IdSet.EMPTY,
                nodes,
                List.of());
        machine = new Machine(topology, capacity(), null, Map.of(Resources.MEMORY, MEMORY_BYTES), 0, List.of());
    }

    /** @param cpus whole CPUs, which only a dedicated pod needs */
    public static Pod pod(String name, Level level, int cpus) {
        Resources requests = cpus == 0 ? Resources.NONE : Resources.parse(Map.of("cpu", Integer.toString(cpus)));
        return new Pod(
                name,
                "default",
                name,
                level,
                0,
                Duration.ofSeconds(5),
                PodResources.of(Container.of("main", Container.Role.APP, requests, Resources.NONE)));
    }

    public Capacity capacity() {
        return new Capacity(online, online.size() * 1000L, MEMORY_BYTES);
    }

    /** Leaves Ullage only these CPUs, as a change to the cpuset above it would. */
    public void narrowTo(IdSet cpus) {
        online = cpus;
    }

    @Override
    public HostState read(Settings settings, boolean thorough) {
        return new HostState(machine.narrowedTo(capacity(), null), SOURCES);
    }

    CpuLending.Reading readCpu(Tick tick) {
        faults.before(Faults.Call.READ_CPU);
        long wanted = kernel.total(false, process -> process.millicores);
        long all = capacity().millicores();
        return new CpuLending.Reading(
                Math.min(wanted, all), 0, wanted > all ? List.of(new CpuLending.Stall("services", 1000)) : List.of());
    }

    MemoryGuard.Reading readMemory(Tick tick) {
        faults.before(Faults.Call.READ_MEMORY);
        var estimate = new MemoryEstimator.Estimate(
                MemoryAccount.ofHeap(kernel.total(false, process -> process.bytes)),
                0,
                MemoryAccount.ofHeap(kernel.total(true, process -> process.bytes)));
        return new MemoryGuard.Reading(MEMORY_BYTES, new MemoryLending.Reading(estimate, 0, 0, tick.elapsedNs()));
    }

    /** A service stalls while batch has more than an eighth of the disk. */
    @Override
    public Map<Disk, DiskGuard.Reading> read(Tick tick, Set<Disk> squeezed) {
        DiskRate batch =
                kernel.total(true, process -> process.usesDisk ? 1 : 0) > 0 ? DISK_RATE.atMost(diskCap) : DiskRate.NONE;
        boolean shared = kernel.total(false, process -> process.usesDisk ? 1 : 0) > 0;
        var traffic = new DiskLending.Reading(
                batch, shared, "services", shared && batch.bytes() > DISK_RATE.bytes() / 8 ? 900 : 0);
        return Map.of(
                DISK,
                new DiskGuard.Reading(
                        DiskRate.UNLIMITED,
                        shared || !squeezed.isEmpty() ? traffic : null,
                        squeezed.isEmpty() ? null : diskRequests));
    }

    @Override
    public void cap(Tick tick, Map<Disk, DiskRate> caps) {
        faults.before(Faults.Call.LIMIT_DISK);
        diskCap = caps.getOrDefault(DISK, diskCap);
    }

    @Override
    public CompletableFuture<List<JobFootprint>> measure(List<Allocation> jobs) {
        measurements += jobs.isEmpty() ? 0 : 1;
        return CompletableFuture.completedFuture(jobs.stream()
                .map(job -> {
                    long bytes = kernel.in(job).stream()
                            .mapToLong(process -> process.bytes)
                            .sum();
                    return new JobFootprint(job, MemoryAccount.ofHeap(bytes), bytes, 0, JobFootprint.State.RUNNING);
                })
                .toList());
    }

    @Override
    public CompletableFuture<?> probe(List<Allocation> jobs, boolean reclaim) {
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public CompletableFuture<List<String>> nameShared() {
        return CompletableFuture.completedFuture(List.of());
    }

    @Override
    public boolean canSwap() {
        return false;
    }

    @Override
    public CompletableFuture<CgroupSwapper.Step> swapOut(Allocation job, long bytes) {
        throw new UnsupportedOperationException("the fake host has no swap");
    }

    @Override
    public CompletableFuture<?> resume(Allocation job) {
        throw new UnsupportedOperationException("the fake host has no swap");
    }
}
