package io.ullage.agent.guard;

import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.nodesample.PendingEvent;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Event;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Turns the steps of the loans, of which there can be fifty a second, into the few events that a person would read. */
final class LoanEventReporter {
    private static final long SHORTEST_SPACING_NS = TimeUnit.SECONDS.toNanos(1);
    private static final long LONGEST_SPACING_NS = TimeUnit.MINUTES.toNanos(1);
    private static final long LONGEST_MEMORY_SPACING_NS = TimeUnit.MINUTES.toNanos(15);
    private static final long UNKNOWN_NS = TimeUnit.SECONDS.toNanos(3);
    private static final long SETTLED_NS = TimeUnit.MILLISECONDS.toNanos(250);

    private final Consumer<PendingEvent> reports;
    private long toldCpuMillis = Long.MAX_VALUE;
    private long toldCpuNs;
    private long spacingNs;
    private int untoldSqueezes;
    private long toldMemoryBytes;
    private long toldMemoryNs;
    private long memorySpacingNs;
    private boolean memoryIsSqueezed;
    private long memoryKnownNs;
    private boolean toldUnknown;

    LoanEventReporter(Consumer<PendingEvent> reports, long nowNs) {
        this.reports = reports;
        toldCpuNs = nowNs - 2 * LONGEST_SPACING_NS;
        toldMemoryNs = toldCpuNs;
        memoryKnownNs = nowNs;
    }

    void tell(Loans before, Loans after, boolean batchRuns) {
        tellCpu(before.cpu(), after.cpu(), after.cpuLimits(), after.atNs());
        tellUnknown(after.memory(), after.atNs());
        if (batchRuns) {
            tellMemory(after.memory(), after.memory().bytes() == before.memory().bytes(), after.atNs());
        } else {
            toldMemoryBytes = after.memory().bytes();
        }
    }

    private void tellUnknown(MemoryLoan loan, long nowNs) {
        if (loan.known()) {
            memoryKnownNs = nowNs;
            toldUnknown = false;
        } else if (!toldUnknown && nowNs - memoryKnownNs > UNKNOWN_NS) {
            toldUnknown = true;
            note(
                    Event.Kind.FAILED,
                    "the kernel's memory figures are missing or cannot be true, so the loan stands still and nobody is evicted for memory");
        }
    }

    /** The loan moves with every breath of the services. It is news only when it takes something from batch. */
    private void tellMemory(MemoryLoan loan, boolean settled, long nowNs) {
        boolean bites = loan.batch().usage() > loan.bytes();
        long change = loan.bytes() - toldMemoryBytes;
        if (bites && change <= -loan.reserveBytes() && nowNs - toldMemoryNs >= memorySpacingNs) {
            memorySpacingNs = nextSpacing(memorySpacingNs, nowNs - toldMemoryNs, LONGEST_MEMORY_SPACING_NS);
            toldMemoryNs = nowNs;
            memoryIsSqueezed = true;
            noteMemory(Event.Kind.SQUEEZED, loan);
        } else if (memoryIsSqueezed && settled && change >= loan.reserveBytes()) {
            memoryIsSqueezed = false;
            noteMemory(Event.Kind.RELAXED, loan);
        } else if (!memoryIsSqueezed) {
            toldMemoryBytes = Math.max(toldMemoryBytes, loan.bytes());
        }
    }

    private void noteMemory(Event.Kind kind, MemoryLoan loan) {
        toldMemoryBytes = loan.bytes();
        note(
                kind,
                "batch may hold " + Amounts.bytes(loan.bytes()) + " of memory: protected work needs "
                        + Amounts.bytes(loan.neededBytes()));
    }

    /** While squeezes keep coming, they are told less and less often. */
    private static long nextSpacing(long spacingNs, long sinceLastNs, long longestNs) {
        return spacingNs == 0 || sinceLastNs > 2 * longestNs ? SHORTEST_SPACING_NS : Math.min(longestNs, 2 * spacingNs);
    }

    private void tellCpu(CpuLending.Loan before, CpuLending.Loan after, CpuLimits limits, long nowNs) {
        if (before.frozen() != after.frozen()) {
            note(
                    after.frozen() ? Event.Kind.SQUEEZED : Event.Kind.RELAXED,
                    "batch is " + (after.frozen() ? "frozen: " : "thawed: ") + after.cause());
        } else if (after.millis() < before.millis() && nowNs - toldCpuNs < spacingNs) {
            untoldSqueezes++;
        } else if (after.millis() < before.millis()) {
            note(
                    Event.Kind.SQUEEZED,
                    describe(after, limits)
                            + (untoldSqueezes == 0 ? "" : " (after " + untoldSqueezes + " more squeezes)"));
            spacingNs = nextSpacing(spacingNs, nowNs - toldCpuNs, LONGEST_SPACING_NS);
            toldCpuMillis = after.millis();
            toldCpuNs = nowNs;
            untoldSqueezes = 0;
        } else if (after.millis() > toldCpuMillis && nowNs - after.sinceNs() > SETTLED_NS) {
            note(Event.Kind.RELAXED, describe(after, limits));
            toldCpuMillis = Long.MAX_VALUE;
        }
    }

    private static String describe(CpuLending.Loan loan, CpuLimits limits) {
        return "batch may use "
                + Amounts.cpu(Math.min(loan.millis(), limits.cpus().size() * 1000L)) + " CPU, on " + limits.cpus()
                + ": " + loan.cause();
    }

    private void note(Event.Kind kind, String reason) {
        reports.accept(new PendingEvent(kind, null, reason));
    }
}
