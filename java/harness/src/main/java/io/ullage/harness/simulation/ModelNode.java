package io.ullage.harness.simulation;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ullage.agent.eviction.BatchMemory;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.lifecycle.Actuator;
import io.ullage.agent.lifecycle.ApplyRequest;
import io.ullage.agent.lifecycle.ReconcileResult;
import io.ullage.agent.lifecycle.RunningWorkload;
import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.network.ShapingStatus;
import io.ullage.core.node.Machine;
import io.ullage.core.node.Node;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Release;
import io.ullage.core.workload.Resources;
import io.ullage.linux.backend.GuardSources;
import io.ullage.linux.backend.MemorySources;
import io.ullage.linux.cgroup.CgroupSwapper;
import io.ullage.linux.sampling.Sources;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The kernel and the workloads of a simulation. It notes what it is asked to do that it never should be. */
final class ModelNode implements Actuator, Evictor, BatchMemory {
    static final long MEMORY_BYTES = 16_384 * Amounts.MIB;
    static final long USUAL_BYTES = 256 * Amounts.MIB;

    /** One life of a workload. */
    static final class Work {
        final Allocation allocation;
        final WorkloadInfo workload;
        final long usualMillis;
        int burstSeconds;
        long bytes = USUAL_BYTES;
        boolean ended;
        boolean chosen;

        @Nullable
        Long toldToEndNs;

        Work(Allocation allocation, long serial, long usualMillis) {
            this.allocation = allocation;
            this.usualMillis = usualMillis;
            workload = WorkloadInfo.of(serial, allocation);
        }
    }

    final Node node;
    final Map<String, Work> works = new LinkedHashMap<>();
    final List<String> wrongs = new ArrayList<>();
    long nowNs;
    boolean writesFail;
    private final SplittableRandom random;
    private long serial;

    /** Two NUMA nodes, with 2 to 32 CPUs in all. */
    ModelNode(SplittableRandom random) {
        this.random = random;
        IdSet cpus = IdSet.below(2 << random.nextInt(5));
        IdSet half = IdSet.below(cpus.size() / 2);
        List<IdSet> sockets = List.of(half, cpus.minus(half));
        List<Topology.NumaNode> nodes = IntStream.range(0, 2)
                .mapToObj(id -> new Topology.NumaNode(id, sockets.get(id), MEMORY_BYTES / 2, Map.of(), List.of()))
                .toList();
        var topology = new Topology(
                cpus, sockets, cpus.stream().mapToObj(IdSet::of).toList(), List.of(), IdSet.EMPTY, nodes, List.of());
        node = new Node(
                new Machine(
                        topology,
                        new Capacity(cpus, cpus.size() * 1000L, MEMORY_BYTES),
                        null,
                        Map.of(Resources.MEMORY, MEMORY_BYTES),
                        0,
                        List.of()),
                Settings.DEFAULTS);
    }

    long cpuMillis() {
        return node.machine().capacity().cpuMillis();
    }

    long wanted(Work work) {
        return work.burstSeconds > 0 ? 3 * cpuMillis() : work.usualMillis;
    }

    long total(boolean batch, ToLongFunction<Work> figure) {
        long sum = 0;
        for (Work work : works.values()) {
            sum += work.workload.isBatch() == batch && !work.ended ? figure.applyAsLong(work) : 0;
        }
        return sum;
    }

    /** What a new agent finds. */
    ReconcileResult recover() {
        works.values().forEach(work -> work.toldToEndNs = null);
        return survey(
                works.values().stream().map(work -> placed(work.allocation)).toList(), List.of());
    }

    private static RunningWorkload placed(Allocation allocation) {
        return new RunningWorkload(allocation, null, Sources.NONE);
    }

    private ReconcileResult survey(List<RunningWorkload> changed, List<Release> released) {
        return new ReconcileResult(
                node,
                new GuardSources(
                        Sources.NONE,
                        false,
                        new MemorySources(
                                Sources.NONE,
                                false,
                                Sources.NONE,
                                BackendKind.CGROUP_V2,
                                MEMORY_BYTES,
                                List.of(),
                                List.of()),
                        Sources.NONE,
                        false,
                        false),
                Map.of(),
                changed,
                released);
    }

    private void write() {
        if (writesFail) {
            throw Failure.failed("a write failed");
        }
    }

    private void note(boolean wrong, String what) {
        if (wrong) {
            wrongs.add(what);
        }
    }

    @Override
    public ReconcileResult survey(Settings settings, boolean thorough, Map<String, Boolean> leaving) {
        write();
        List<Release> released = works.values().stream()
                .filter(work -> work.ended)
                .map(work -> new Release(work.allocation, false, 0))
                .toList();
        works.values().removeIf(work -> work.ended);
        return survey(List.of(), released);
    }

    @Override
    public void carryOut(List<ApplyRequest> orders, Consumer<IdSet> clearOfBatch) {
        for (ApplyRequest order : orders) {
            if (writesFail) {
                order.done().completeExceptionally(Failure.failed("a write failed"));
                continue;
            }
            order.allocations()
                    .forEach(allocation -> works.put(
                            allocation.uid(),
                            new Work(
                                    allocation,
                                    serial++,
                                    random.nextLong(allocation.isBatch() ? cpuMillis() : cpuMillis() / 25))));
            order.done()
                    .complete(
                            order.allocations().stream().map(ModelNode::placed).toList());
        }
    }

    /** Half of all workloads ignore SIGTERM. */
    @Override
    public CompletableFuture<Outcome> evict(Eviction eviction) {
        Work work = works.get(eviction.victim().uid());
        if (work == null || work.ended) {
            return completedFuture(new Outcome(Result.ALREADY_GONE, ""));
        }
        note(!work.workload.isBatch(), "something protected was evicted");
        note(!work.allocation.isSameLifeAs(eviction.victim()), "a successor of the victim was evicted");
        note(!work.chosen && !eviction.isForMemory(), "a workload was evicted that nobody chose");
        note(
                eviction.grace().isZero()
                        && !eviction.isForMemory()
                        && (work.toldToEndNs == null
                                || nowNs - work.toldToEndNs
                                        < work.allocation.pod().grace().toNanos()),
                "a victim was killed within its grace");
        write();
        work.toldToEndNs = eviction.grace().isZero() ? work.toldToEndNs : Long.valueOf(nowNs);
        work.ended = eviction.grace().isZero() || random.nextBoolean();
        return completedFuture(new Outcome(Result.BEGUN, ""));
    }

    @Override
    public CompletableFuture<Progress> check(Eviction eviction) {
        Work work = works.get(eviction.victim().uid());
        return completedFuture(work == null || work.ended ? Progress.EXITED : Progress.RUNNABLE);
    }

    @Override
    public CompletableFuture<List<JobFootprint>> measure(List<Allocation> jobs) {
        return completedFuture(jobs.stream()
                .map(job -> {
                    Work work = works.get(job.uid());
                    long bytes = work == null || work.ended ? 0 : work.bytes;
                    return new JobFootprint(job, MemoryAccount.ofHeap(bytes), bytes, 0, JobFootprint.State.RUNNING);
                })
                .toList());
    }

    @Override
    public CompletableFuture<?> probe(List<Allocation> jobs, boolean reclaim) {
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<List<String>> nameShared() {
        return completedFuture(List.of());
    }

    @Override
    public boolean canSwap() {
        return false;
    }

    @Override
    public CompletableFuture<CgroupSwapper.Step> swapOut(Allocation job, long bytes) {
        throw new UnsupportedOperationException("the model has no swap");
    }

    @Override
    public CompletableFuture<?> resume(Allocation job) {
        throw new UnsupportedOperationException("the model has no swap");
    }

    @Override
    public ShapingStatus enforcement() {
        return ShapingStatus.AS_CONFIGURED;
    }

    @Override
    public RunningWorkload enter(String uid, Container container, ProcessId process) {
        return placed(requireNonNull(works.get(uid)).allocation);
    }

    @Override
    public boolean isPaused() {
        return false;
    }

    @Override
    public void setPaused(boolean paused) {
        throw new UnsupportedOperationException("no seed pauses");
    }

    @Override
    public void follow(PoolAssignment pools) {
        note(pools.cpusByUid().values().stream().anyMatch(IdSet::isEmpty), "a service was left with no CPU");
        write();
    }

    @Override
    public void close() {}
}
