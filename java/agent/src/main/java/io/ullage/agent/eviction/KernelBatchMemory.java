package io.ullage.agent.eviction;

import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupSwapper;
import io.ullage.linux.process.ProcessPriorities;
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

    /** What the agent may do to batch. */
    public enum Rights {
        READ,
        RECLAIM,
        SWAP
    }

    private final Backend backend;
    private final Rights rights;
    private final LongSupplier diskBytesPerSecond;
    private final MemoryReader reader = new MemoryReader();
    private final Worker measuring = ThreadedRuntime.INSTANCE.worker("job-meter");
    private final Worker probing = ThreadedRuntime.INSTANCE.worker("memory-probe");
    private final Worker swapping = ThreadedRuntime.INSTANCE.worker("swapper");

    /** By uid, the shared memory that would outlive the job, as of the last probe. */
    private volatile Map<String, Long> outliving = Map.of();

    /** @param diskBytesPerSecond the least that the guard allows batch on any disk */
    public KernelBatchMemory(Backend backend, Rights rights, LongSupplier diskBytesPerSecond) {
        this.backend = backend;
        this.rights = rights;
        this.diskBytesPerSecond = diskBytesPerSecond;

        measuring.execute(ProcessPriorities::favourThisThread);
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
                    if (reclaim && rights != Rights.READ) {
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
        return rights == Rights.SWAP;
    }

    /** Since Linux 6.12 writes to swap pass the cap on batch's disk, so they are paced to it here. */
    @Override
    public CompletableFuture<CgroupSwapper.Step> swapOut(Allocation job, long bytes) {
        return CompletableFuture.supplyAsync(
                () -> {
                    long startNs = System.nanoTime();
                    long perSecond = diskBytesPerSecond.getAsLong();
                    long step = Math.max(2 * Amounts.MIB, Math.min(bytes, perSecond / 10));
                    CgroupSwapper.Step done = CgroupSwapper.swapOut(
                            backend.workloads().cgroup(job).orElseThrow(), step, () -> accountOf(job));
                    LockSupport.parkNanos((long) (step * 1e9 / (double) perSecond) - (System.nanoTime() - startNs));
                    return done;
                },
                swapping);
    }

    @Override
    public CompletableFuture<?> resume(Allocation job) {
        return CompletableFuture.runAsync(
                () -> CgroupSwapper.resume(backend.workloads().cgroup(job).orElseThrow()), swapping);
    }

    @Override
    public void close() {
        CloseHelper.closeAll(measuring, swapping, probing);
    }
}
