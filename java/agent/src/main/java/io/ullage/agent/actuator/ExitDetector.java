package io.ullage.agent.actuator;

import static java.util.Objects.requireNonNull;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.WorkloadWatcher;
import io.ullage.linux.kernel.KernelFiles;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * Tells which workloads have ended. It watches each one's {@code cgroup.events}, or else one of its processes, and
 * reads a workload only when the kernel has signalled or cannot. Called only on the actuator's thread.
 */
final class ExitDetector implements AutoCloseable {
    /** A process does not signal that it has been moved out, so its workload is read this often all the same. */
    private static final long READ_NS = TimeUnit.SECONDS.toNanos(10);

    /** A workload whose processes keep handing over to new ones is polled after this many, until that read. */
    private static final int MAX_SUCCESSORS = 8;

    /** What is remembered of a workload. */
    private static final class Watched {
        WorkloadWatcher.@Nullable Watch watch;
        boolean byCgroup;
        int successors;
        long readNs;

        boolean isSilent() {
            return watch != null && !watch.hasFired();
        }

        void stop() {
            CloseHelper.close(watch);
            watch = null;
        }
    }

    private final Backend backend;
    private final Map<String, Watched> watched = new HashMap<>();
    private final LongSupplier clockNs;
    private WorkloadWatcher watcher = WorkloadWatcher.NONE;

    ExitDetector(Backend backend, LongSupplier clockNs) {
        this.backend = backend;
        this.clockNs = clockNs;
    }

    void signalTo(Runnable onChange) {
        watcher = backend.processes().watchWorkloads(onChange);
    }

    /** Starts to watch a workload, which may end before the next inspection. */
    void watch(Allocation allocation) {
        if (endsByItself(allocation)) {
            Watched state = watched.computeIfAbsent(allocation.uid(), uid -> new Watched());
            state.readNs = clockNs.getAsLong();
            arm(allocation, state);
        }
    }

    /** @param thorough whether someone waits for the answer, since the kernel's signal can be 10 ms late */
    boolean hasEnded(Allocation allocation, boolean thorough) {
        if (!endsByItself(allocation)) {
            return false;
        }
        if (!watched.containsKey(allocation.uid())) {
            watch(allocation);
        }
        Watched state = requireNonNull(watched.get(allocation.uid()));
        boolean fired = state.watch != null && state.watch.hasFired();
        boolean due = !state.byCgroup && clockNs.getAsLong() - state.readNs >= READ_NS;
        if (!fired && !due && !isInDoubt(allocation, state, thorough)) {
            return false;
        }
        if (!backend.workloads().isRunning(allocation)) {
            return true;
        }
        if (due) {
            state.readNs = clockNs.getAsLong();
            state.successors = 0;
        }
        if (!state.isSilent() && (due || state.successors++ < MAX_SUCCESSORS)) {
            arm(allocation, state);
        }
        return false;
    }

    private boolean isInDoubt(Allocation allocation, Watched state, boolean thorough) {
        return (thorough || !state.isSilent()) && hasLostFirstProcess(allocation);
    }

    /** Returns whether the kernel will signal the end of each of these workloads, and the arrival of any other. */
    boolean signalsAll(List<Allocation> workloads) {
        return watched.values().stream().allMatch(Watched::isSilent) && holdsOnly(workloads);
    }

    /**
     * Returns whether batch's tree is watched, and has nothing but these. What another manager has made is polled,
     * since its processes get batch's priorities one by one.
     */
    boolean holdsOnly(List<Allocation> workloads) {
        long directories = workloads.stream()
                .filter(each -> each.isBatch() && each.pod().origin().isOwn())
                .map(job -> job.pod().origin().member().map(user -> "/" + user).orElse(job.uid()))
                .distinct()
                .count();
        return backend.tracker()
                .jobsDirectory()
                .filter(watcher::watchArrivals)
                .filter(directory -> KernelFiles.countSubdirectories(directory) == directories)
                .isPresent();
    }

    /** An applied pod stays though nothing runs in it, and a kubelet's pod until the kubelet says otherwise. */
    private static boolean endsByItself(Allocation allocation) {
        return switch (allocation.pod().origin().kind()) {
            case OWN -> allocation.process() != null;
            case ADOPTED -> true;
            case KUBELET -> false;
        };
    }

    /**
     * Only a read tells a zombie from the living. That is spent on jobs, since others may be waiting for their room.
     */
    private boolean hasLostFirstProcess(Allocation allocation) {
        ProcessId first = allocation.process();
        return first == null
                || !(allocation.isBatch()
                        ? backend.processes().isAlive(first)
                        : backend.processes().exists(first.pid()));
    }

    private void arm(Allocation allocation, Watched state) {
        state.stop();
        Optional<WorkloadWatcher.Watch> onCgroup =
                backend.workloads().cgroup(allocation).flatMap(watcher::watch);
        state.byCgroup = onCgroup.isPresent();
        state.watch = onCgroup.or(() -> watchOldestProcess(allocation)).orElse(null);
    }

    /** The search reads every hierarchy, so it is made only once the first process has gone. */
    private Optional<WorkloadWatcher.Watch> watchOldestProcess(Allocation allocation) {
        return Optional.ofNullable(allocation.process())
                .filter(backend.processes()::isAlive)
                .or(() -> backend.workloads().processes(allocation).stream()
                        .min(Comparator.comparingLong(ProcessId::startTicks)))
                .flatMap(watcher::watch);
    }

    void forget(String uid) {
        Optional.ofNullable(watched.remove(uid)).ifPresent(Watched::stop);
    }

    @Override
    public void close() {
        watcher.close();
    }
}
