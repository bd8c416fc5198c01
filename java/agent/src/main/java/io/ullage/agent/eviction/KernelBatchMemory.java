package io.ullage.agent.eviction;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.Worker;
import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupSwapper;
import io.ullage.linux.process.SharedMemory;
import io.ullage.linux.sampling.MemoryReader;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongSupplier;
import org.agrona.CloseHelper;

/** Batch's memory on a real kernel. Measuring, probing and swapping have a thread each, so none holds up another. */
public final class KernelBatchMemory implements BatchMemory, AutoCloseable {
    /** The kernel frees dentries this long after it has dropped them, or sooner. */
    private static final long RELEASE_NS = TimeUnit.MILLISECONDS.toNanos(40);

    /** Without cgroups, processes are measured exactly this often, and with a fiftieth of a CPU at most. */
    private static final long MEASURING_PERIOD_NS = TimeUnit.SECONDS.toNanos(1);

    private static final int MEASURING_DUTY = 50;

    private final AgentRuntime runtime;
    private final Backend backend;
    private final LongSupplier diskBytesPerSecond;
    private final MemoryReader reader = new MemoryReader();
    private final Worker measuring;
    private final Worker probing;
    private final Worker swapping;
    private final DutyCycle processMeter;

    /** By uid, the shared memory that would outlive the job, as of the last probe. */
    private volatile Map<String, Long> outliving = Map.of();

    /** @param diskBytesPerSecond the least that the guard allows batch on any disk */
    public KernelBatchMemory(AgentRuntime runtime, Backend backend, LongSupplier diskBytesPerSecond, EventSink events) {
        this.runtime = runtime;
        this.backend = backend;
        this.diskBytesPerSecond = diskBytesPerSecond;
        measuring = runtime.worker("job-meter");
        probing = runtime.worker("memory-probe");
        swapping = runtime.worker("swapper");
        measuring.execute(runtime::favourThisThread);
        processMeter = runtime.dutyCycle("process-meter", this::measureProcesses, events::addFailure);
        if (backend.kind() == BackendKind.PROCESS) {
            processMeter.start();
        }
    }

    private long measureProcesses(long nowNs) {
        backend.workloads().measureProcesses();
        return nowNs + Math.max(MEASURING_PERIOD_NS, MEASURING_DUTY * (runtime.nowNs() - nowNs));
    }

    @Override
    public CompletableFuture<List<JobFootprint>> measure(List<Allocation> jobs) {
        return CompletableFuture.supplyAsync(
                () -> jobs.stream().map(this::footprintOf).toList(), measuring);
    }

    private MemoryAccount accountOf(Allocation job) {
        return reader.read(backend.workloads().sources(job)).account();
    }

    private JobFootprint footprintOf(Allocation job) {
        MemoryReader.Reading reading = reader.read(backend.workloads().sources(job));
        MemoryAccount account = reading.account();
        // Whether a job this small still runs does not matter, and a crowd of them is slow to ask.
        boolean running = account.held() < Amounts.MIB || backend.workloads().isRunning(job);
        long released = running ? account.shared() - outliving.getOrDefault(job.uid(), 0L) : 0;
        return new JobFootprint(
                job,
                account,
                account.frees(Math.max(0, released)),
                reading.cpuUsec(),
                running ? JobFootprint.State.RUNNING : JobFootprint.State.EXITING);
    }

    @Override
    public CompletableFuture<?> probe(List<Allocation> jobs, boolean reclaim) {
        return CompletableFuture.runAsync(
                () -> {
                    backend.workloads().measureProcesses();
                    Map<String, Long> found = new HashMap<>();
                    for (Allocation job : jobs) {
                        long shared = accountOf(job).shared();
                        if (shared >= Amounts.MIB) {
                            found.put(
                                    job.uid(),
                                    Math.max(
                                            0,
                                            shared
                                                    - SharedMemory.releasedBy(
                                                            backend.workloads().processes(job))));
                        }
                    }
                    outliving = found;
                    if (reclaim && backend.limitsCgroups()) {
                        backend.levels()
                                .batchCgroups()
                                .forEach(cgroup -> CgroupFiles.reclaim(cgroup, Long.MAX_VALUE, false));
                        LockSupport.parkNanos(RELEASE_NS);
                    }
                },
                probing);
    }

    @Override
    public CompletableFuture<List<String>> nameShared() {
        return CompletableFuture.supplyAsync(() -> SharedMemory.largestUnowned(Amounts.MIB), probing);
    }

    @Override
    public boolean canSwap() {
        return backend.controls().canHoldJobs();
    }

    /** Since Linux 6.12 writes to swap pass the cap on batch's disk, so they are paced to it here. */
    @Override
    public CompletableFuture<CgroupSwapper.Step> swapOut(Allocation job, long bytes) {
        return CompletableFuture.supplyAsync(
                () -> {
                    long startNs = runtime.nowNs();
                    long perSecond = diskBytesPerSecond.getAsLong();
                    long step = Math.max(2 * Amounts.MIB, Math.min(bytes, perSecond / 10));
                    Cgroup cgroup = backend.workloads().cgroup(job).orElseThrow();
                    CgroupSwapper.Step done = CgroupSwapper.swapOut(
                            cgroup,
                            step,
                            () -> accountOf(job),
                            () -> backend.controls().noteHeld(cgroup, true));
                    LockSupport.parkNanos((long) (step * 1e9 / (double) perSecond) - (runtime.nowNs() - startNs));
                    return done;
                },
                swapping);
    }

    @Override
    public CompletableFuture<?> resume(Allocation job) {
        return CompletableFuture.runAsync(
                () -> {
                    Cgroup cgroup = backend.workloads().cgroup(job).orElseThrow();
                    CgroupSwapper.resume(cgroup);
                    backend.controls().noteHeld(cgroup, false);
                },
                swapping);
    }

    @Override
    public void close() {
        CloseHelper.closeAll(processMeter, measuring, swapping, probing);
    }
}
