package io.ullage.agent;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.eviction.EvictionParts;
import io.ullage.agent.eviction.Evictor;
import io.ullage.agent.eviction.KernelBatchMemory;
import io.ullage.agent.eviction.LocalEvictor;
import io.ullage.agent.eviction.OomKillWatcher;
import io.ullage.agent.guard.DiskGuard;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.backend.Backend;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** Puts together what an agent ends workloads with, which depends on how it runs. */
final class EvictionAssembly implements AutoCloseable {
    /** Measuring processes exactly takes a fiftieth of a CPU at most. */
    private static final int MEASURING_DUTY = 50;

    private static final long MEASURING_PERIOD_NS = TimeUnit.SECONDS.toNanos(1);

    private final Backend backend;
    private final EventLog events;
    private final boolean ownsCgroups;
    private final LocalEvictor local;
    private final Evictor evictor;
    private final KernelBatchMemory memory;
    private final @Nullable DutyCycle processMeter;

    EvictionAssembly(
            NodeAgent.Options options,
            BackendKind kind,
            Backend backend,
            Supplier<@Nullable DiskGuard> disks,
            EventLog events) {
        this.backend = backend;
        this.events = events;
        ownsCgroups = options.writesCgroups() && !options.besideKubelet() && kind != BackendKind.PROCESS;
        local = new LocalEvictor(backend, events::addFailure);
        evictor = chooseEvictor(options, local);
        // A frozen pod could not start its next container, so none is held in swap.
        KernelBatchMemory.Rights unfrozen =
                options.writesCgroups() ? KernelBatchMemory.Rights.RECLAIM : KernelBatchMemory.Rights.READ;
        memory = new KernelBatchMemory(
                backend,
                ownsCgroups ? KernelBatchMemory.Rights.SWAP : unfrozen,
                () -> Optional.ofNullable(disks.get())
                        .map(DiskGuard::tightestCap)
                        .orElse(Long.MAX_VALUE));
        processMeter = kind == BackendKind.PROCESS
                ? ThreadedRuntime.INSTANCE.dutyCycle(
                        "process-meter", nowNs -> measure(backend, nowNs), events::addFailure)
                : null;
        Optional.ofNullable(processMeter).ifPresent(DutyCycle::start);
    }

    private static Evictor chooseEvictor(NodeAgent.Options options, Evictor local) {
        if (options.observing()) {
            return Evictor.DRY_RUN;
        }
        return options.besideKubelet()
                ? options.integrations().stream()
                        .flatMap(integration -> integration.evictor().stream())
                        .reduce((earlier, later) -> later)
                        .orElse(Evictor.DRY_RUN)
                : local;
    }

    private static long measure(Backend backend, long nowNs) {
        backend.workloads().measureProcesses();
        return nowNs + Math.max(MEASURING_PERIOD_NS, MEASURING_DUTY * (System.nanoTime() - nowNs));
    }

    EvictionParts parts() {
        return new EvictionParts(local, evictor, memory);
    }

    /** Returns what it has started, if the agent has cgroups of its own to watch. */
    @SuppressWarnings("FutureReturnValueIgnored") // The coordinator logs the outcome.
    Optional<AutoCloseable> watchOomKills(Conductor conductor) {
        if (!ownsCgroups) {
            return Optional.empty();
        }
        var jobs = new AtomicReference<List<Allocation>>(List.of());
        var watcher = new OomKillWatcher(backend, jobs::get, eviction -> conductor.evict(eviction), events::addFailure);
        Consumer<Snapshot> follow = snapshot -> {
            List<Allocation> next = snapshot.hasBatch()
                            && !snapshot.settings().cgroups().memory().singleProcessOomKill()
                    ? snapshot.allocations().stream()
                            .filter(Allocation::isBatch)
                            .toList()
                    : List.of();
            if (!next.isEmpty() || !requireNonNull(jobs.get()).isEmpty()) {
                jobs.set(next);
                watcher.wake();
            }
        };
        conductor.execute(() -> {
            conductor.changes().subscribe(follow);
            follow.accept(conductor.snapshot());
        });
        watcher.start();
        return Optional.of(watcher);
    }

    @Override
    public void close() {
        CloseHelper.closeAll(processMeter, memory, local);
    }
}
