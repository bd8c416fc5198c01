package io.ullage.agent.guard;

import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.BatchCpuSelector;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.nodesample.PendingEvent;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Event;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.BatchControls;
import io.ullage.linux.backend.StallSourceScanner;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessPriorities;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.agrona.CloseHelper;
import org.agrona.concurrent.OneToOneConcurrentArrayQueue;

/**
 * Polls a few aggregate files, asks the lending policies, and writes batch's limits, which nobody else does. It has its
 * own thread and descriptors, and waits for nothing.
 */
public final class Guard implements GuardProxy, AutoCloseable {
    static final long VERIFY_NS = TimeUnit.SECONDS.toNanos(1);
    private static final long IDLE_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final Duration CLEARING_WAIT = Duration.ofSeconds(10);

    private static final long STALE_NS = TimeUnit.SECONDS.toNanos(1);

    private final BatchControls controls;
    private final Reactions reactions;
    private final EventLog events;
    private final OneToOneConcurrentArrayQueue<PendingEvent> notes = new OneToOneConcurrentArrayQueue<>(256);
    private final GuardSampler readings = new GuardSampler();
    private final LoanEventReporter reporter;
    private final MemoryLimiter memoryLimiter;
    private final DutyCycle thread;
    private final SystemdLimitSync limitSync;
    private final StallSourceScanner stallScanner;
    private final DutyCycle scanning;
    private final MemoryStatMonitor memoryStats;
    private final AtomicBoolean expectsDrift = new AtomicBoolean();
    private volatile Runnable onReport = () -> {};
    private volatile Budget budget;
    private volatile Loans loans;
    private volatile Capacity enforced;

    // The guard's thread alone, once it has started.
    private Budget applied;
    private BatchCpuSelector recall;
    private long cpuReadNs;
    private long verifiedNs;
    private boolean favoured;
    private CpuBoost boost = CpuBoost.NONE;

    public Guard(Budget budget, Backend backend, Reactions reactions, EventLog events) {
        long nowNs = System.nanoTime();
        this.budget = budget;
        controls = backend.controls();
        this.reactions = reactions;
        this.events = events;
        applied = budget;
        enforced = budget.capacity();
        recall = new BatchCpuSelector(budget.cores());
        reporter = new LoanEventReporter(this::report, nowNs);
        memoryLimiter = new MemoryLimiter(controls, reactions, events);
        thread = ThreadedRuntime.INSTANCE.dutyCycle("guard", this::step, events::addFailure);
        limitSync = new SystemdLimitSync(
                controls, this::loans, () -> this.budget.capacity().memoryBytes(), this::expectDrift, events);
        stallScanner = new StallSourceScanner(backend.levels());
        scanning = ThreadedRuntime.INSTANCE.dutyCycle("stall-scanner", this::scanForStalls, events::addFailure);
        memoryStats = new MemoryStatMonitor(backend, () -> this.budget.signals().memory(), events::addFailure);
        cpuReadNs = nowNs;
        verifiedNs = nowNs;

        readings.sweep(budget.signals(), Map.of());
        MemoryLending memoryLending = memoryLending(budget);
        MemoryLending.Reading memory = readings.memory().read(memoryLending, memoryStats, 0);
        if (memory == null) {
            throw Failure.machineLacks("cannot read memory use from "
                    + budget.signals().memory().counted().rows() + "; run 'ullage doctor'");
        }
        CpuLending.Loan cpu = cpuLending(budget).opening(nowNs);
        loans = new Loans(nowNs, cpu, limitsFor(cpu), memoryLending.opening(memory));
    }

    @Override
    public void reportTo(Runnable onReport) {
        this.onReport = onReport;
    }

    /** Puts the first limits in force, and starts to poll. */
    public void start() {
        // On paper, so that the first real squeeze does not wait for its classes to load.
        limitsFor(cpuLending(budget)
                .next(loans.cpu(), new CpuLending.Reading(0, 0, List.of(new CpuLending.Stall("", 0))), loans.atNs()));
        limitSync.start();
        controls.limitCpu(loans.cpuLimits(), boost);
        memoryLimiter.start(loans.memory().limits(), loans.atNs());
        thread.start();
        scanning.start();
        memoryStats.start();
    }

    @Override
    public void allow(Budget next) {
        boolean batchArrives = next.batchRuns() && !budget.batchRuns();
        boolean boostChanges = next.boost() != budget.boost();
        budget = next;
        if (boostChanges) {
            thread.wake();
        }
        if (batchArrives || !next.capacity().equals(enforced)) {
            thread.wake();
            scanning.wake();
        }
    }

    @Override
    public void awaitOff(IdSet cpus) {
        if (!Polling.until(CLEARING_WAIT, () -> !enforced.cpus().intersects(cpus))) {
            throw Failure.failed("batch could not be taken off the CPUs " + cpus + "; 'ullage events' says why");
        }
    }

    @Override
    public Loans loans() {
        return loans;
    }

    /** The cgroups whose stall it watches. */
    Map<String, Cgroup> protectedCgroups() {
        return stallScanner.cgroups();
    }

    @Override
    public void drainNotes(Consumer<PendingEvent> listener) {
        notes.drain(listener);
    }

    private void report(PendingEvent note) {
        if (notes.offer(controls.equals(BatchControls.NONE) ? note.unapplied() : note)) {
            onReport.run();
        }
    }

    private long step(long nowNs) {
        if (!favoured) {
            favoured = true;
            ProcessPriorities.favourThisThread();
        }
        Budget current = budget;
        // A failure to write batch's CPU limits must not keep its memory from being guarded.
        if (!current.capacity().equals(enforced)) {
            events.attempt(() -> resize(current, nowNs));
        }
        if (current.boost() != boost) {
            boost = current.boost();
            expectsDrift.set(true);
            events.attempt(() -> controls.limitCpu(loans.cpuLimits(), boost));
        }
        Loans before = loans;
        long dueNs = before.atNs() + periodNs(current);
        if (nowNs - dueNs < 0) {
            return dueNs;
        }
        applied = current;
        readings.sweep(current.signals(), current.batchRuns() ? stallScanner.sources() : Map.of());
        // From before the last sweep to after this one, so that a pause in the middle of either shows.
        long spanNs = System.nanoTime() - before.atNs();
        long elapsedNs = nowNs - before.atNs();
        MemoryLending memoryLending = memoryLending(current);
        CpuLending.Loan cpu = nextCpuLoan(before.cpu(), elapsedNs, spanNs, nowNs);
        boolean cpuChanged = cpu.millis() != before.cpu().millis()
                || cpu.frozen() != before.cpu().frozen();
        var after = new Loans(
                nowNs,
                cpu,
                cpuChanged ? limitsFor(cpu) : before.cpuLimits(),
                memoryLending.next(before.memory(), readings.memory().read(memoryLending, memoryStats, elapsedNs)));
        loans = after;

        if (!after.memory().limits().equals(before.memory().limits())) {
            memoryLimiter.set(after.memory().limits(), before.atNs());
        }
        if (after.memory().shortageBytes() > 0 || after.memory().callsForSwap()) {
            onReport.run();
        }
        events.attempt(() -> limitCpu(before, after, cpuChanged));
        reporter.tell(before, after, current.batchRuns());
        return nowNs + periodNs(current);
    }

    /**
     * At once and with no reading, since the owner of a CPU may be waiting for it. A squeeze stays as tight as it is.
     */
    private void resize(Budget next, long nowNs) {
        applied = next;
        recall = new BatchCpuSelector(next.cores());
        Loans before = loans;
        boolean squeezed = before.cpu().millis()
                < Math.min(enforced.cpuMillis(), next.capacity().cpuMillis());
        CpuLending.Loan cpu = squeezed ? before.cpu() : cpuLending(next).reopened(before.cpu(), nowNs);
        loans = new Loans(before.atNs(), cpu, limitsFor(cpu), before.memory());
        controls.limitCpu(loans.cpuLimits(), boost);
        enforced = next.capacity();
    }

    private CpuLending.Loan nextCpuLoan(CpuLending.Loan loan, long elapsedNs, long spanNs, long nowNs) {
        CpuLending lending = cpuLending(applied);
        if (!applied.batchRuns()) {
            cpuReadNs = nowNs;
            return loan.millis() == applied.capacity().cpuMillis() && !loan.frozen() ? loan : lending.opening(nowNs);
        }
        // The average over a long pause says nothing about now, and a row that is new has no rate yet.
        CpuLending.Reading reading = spanNs >= IDLE_PERIOD_NS ? null : readings.cpu(applied, elapsedNs);
        // A pause of the agent itself does not make the files stale: they get a second from its end.
        if (reading != null || spanNs >= STALE_NS) {
            cpuReadNs = nowNs;
        }
        boolean canWait = reading == null && nowNs - cpuReadNs < STALE_NS && !loan.frozen();
        return canWait ? loan : lending.next(loan, reading, nowNs);
    }

    private void limitCpu(Loans before, Loans after, boolean changed) {
        boolean expected = expectsDrift.getAndSet(false) || changed;
        if (!expected && after.atNs() - verifiedNs < VERIFY_NS) {
            return;
        }
        verifiedNs = after.atNs() - VERIFY_NS; // If the write fails, the next tick tries again.
        boolean wrote = controls.limitCpu(after.cpuLimits(), boost);
        verifiedNs = after.atNs();
        if (after.cpu().millis() < before.cpu().millis()) {
            reactions.squeezed("cpu", System.nanoTime() - before.atNs());
        } else if (wrote && !expected) {
            report(new PendingEvent(
                    Event.Kind.REPAIRED,
                    null,
                    "something else changed batch's CPU limits; they are as the guard set them again"));
        }
    }

    private long scanForStalls(long nowNs) {
        Budget current = budget;
        return nowNs
                + (current.batchRuns()
                        ? stallScanner.step(
                                current.signals().cpuSliced(),
                                current.capacity().cpus())
                        : VERIFY_NS);
    }

    private void expectDrift() {
        expectsDrift.set(true);
        memoryLimiter.recheck();
    }

    private CpuLimits limitsFor(CpuLending.Loan loan) {
        return recall.limits(loan, applied.capacity().cpus(), applied.protectedMillisByCpu());
    }

    private static long periodNs(Budget budget) {
        return budget.batchRuns() ? budget.settings().interval().toNanos() : IDLE_PERIOD_NS;
    }

    private static CpuLending cpuLending(Budget budget) {
        // The thaw comes at a tick, and must not come late.
        return new CpuLending(
                budget.capacity(),
                budget.settings().maxFreeze().toNanos()
                        - budget.settings().interval().toNanos());
    }

    private MemoryLending memoryLending(Budget budget) {
        long capacityBytes = readings.memory().capacityWithin(budget.capacity().memoryBytes());
        return new MemoryLending(
                capacityBytes,
                MemoryLending.reserveOf(capacityBytes, budget.settings().memoryReserveBytes()),
                controls.throttlesMemory());
    }

    /** Leaves batch to the kernel: at the lowest priority and under its memory cap, but neither frozen nor squeezed. */
    @Override
    public void close() {
        CloseHelper.closeAll(thread, limitSync, scanning, memoryStats, memoryLimiter, readings, this::relax);
    }

    private void relax() {
        Capacity all = applied.unadvised();
        CpuLimits relaxed = recall.limits(new CpuLending(all, 0).opening(System.nanoTime()), all.cpus(), new long[0]);
        controls.limitCpu(relaxed, CpuBoost.NONE);
        long capBytes = Math.max(loans.memory().limits().maxBytes(), memoryLimiter.capInForce());
        events.attempt(() -> controls.limitMemory(MemoryLimits.capOf(capBytes)));
        controls.persist(relaxed, capBytes);
    }
}
