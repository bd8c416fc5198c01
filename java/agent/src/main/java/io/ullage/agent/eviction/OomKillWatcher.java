package io.ullage.agent.eviction;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.sampling.Field;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.MemoryNotifier;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.Sampler;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.agrona.CloseHelper;

/**
 * Ends a job of which the kernel has killed a part, so that the rest cannot go on to report success. Cgroup v2 does
 * that for Ullage's own jobs, and systemd decides for its units. This is for v1, and for other managers' cgroups.
 */
public final class OomKillWatcher implements AutoCloseable {
    private static final int SCAN_MS = 500;
    private static final int IDLE_MS = 60_000;

    /** The kernel notifies before it kills, so its count of kills is watched closely for this long. */
    private static final long ALERT_MS = 300;

    /** @param killsBefore those of earlier jobs in the same cgroup */
    private record Watched(Allocation job, long killsBefore, Set<Path> directories) {}

    private final Backend backend;
    private final AgentRuntime runtime;
    private final Consumer<Eviction> evictions;
    private final MemoryNotifier notifier = new MemoryNotifier();
    private final Sampler sampler = new Sampler(1);
    private final int machine = sampler.add(List.of(Procfs.VMSTAT));
    private final DutyCycle thread;
    private volatile List<Allocation> jobs = List.of();
    private Map<String, Watched> watched = Map.of();
    private List<Allocation> followed = List.of();
    private long followedNs;
    private long machineKills = Field.UNKNOWN;
    private long notifiedNs;
    private boolean closed;

    public OomKillWatcher(AgentRuntime runtime, Backend backend, Consumer<Eviction> evictions, EventSink events) {
        this.runtime = runtime;
        this.backend = backend;
        this.evictions = evictions;
        notifiedNs = runtime.nowNs();
        thread = runtime.dutyCycle("oom-watcher", this::step, events::addFailure);
    }

    public void start() {
        thread.start();
    }

    /** Takes the jobs that are to end whole. Any thread may call it. */
    public synchronized void watch(List<Allocation> next) {
        if (!closed && !next.equals(jobs)) {
            jobs = next;
            notifier.wake();
        }
    }

    @SuppressWarnings("ReferenceEquality") // The list is replaced whenever the jobs change.
    private long step(long nowNs) {
        List<Allocation> present = jobs;
        if (present != followed || TimeUnit.NANOSECONDS.toMillis(nowNs - followedNs) >= SCAN_MS) {
            follow(present);
            followed = present;
            followedNs = nowNs;
        }
        if (!watched.isEmpty()) {
            sampler.sweep(true);
            long kills = sampler.value(machine, Field.MEMORY_OOM_KILLS);
            if (kills != machineKills) {
                watched.values().stream()
                        .filter(each -> backend.termination().oomKills(each.job()) > each.killsBefore())
                        .forEach(each -> evictions.accept(Eviction.afterOomKill(each.job())));
                machineKills = kills;
            }
        }
        long alertMs = TimeUnit.NANOSECONDS.toMillis(nowNs - notifiedNs);
        int waitMs = watched.isEmpty() ? IDLE_MS : alertMs < ALERT_MS ? (int) (1 + alertMs / 4) : SCAN_MS;
        if (!isClosed() && notifier.await(waitMs)) {
            notifiedNs = runtime.nowNs();
        }
        return nowNs;
    }

    private void follow(List<Allocation> present) {
        Map<String, Watched> next = new HashMap<>();
        for (Allocation job : present) {
            Watched known = watched.get(job.uid());
            if (backend.termination().isUnit(job)) {
                continue;
            } else if (known == null || known.job().generation() != job.generation()) {
                long before = job.process() != null ? 0 : backend.termination().oomKills(job);
                known = new Watched(job, before, new HashSet<>());
            }
            // An applied pod gets a cgroup for each container only when something is started in it.
            if (known.directories().isEmpty()
                    || (job.process() == null && job.pod().origin().isOwn())) {
                backend.workloads().cgroup(job).stream()
                        .flatMap(cgroup -> KernelFiles.walk(cgroup.directory(Controller.MEMORY)).stream())
                        .filter(known.directories()::add)
                        .forEach(notifier::watchOom);
            }
            next.put(job.uid(), known);
        }
        watched = next;
    }

    private synchronized boolean isClosed() {
        return closed;
    }

    @Override
    public void close() {
        synchronized (this) {
            notifier.wake();
            closed = true;
        }
        CloseHelper.closeAll(thread, notifier, sampler);
    }
}
