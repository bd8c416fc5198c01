package io.ullage.agent.guard;

import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Event;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Turns the steps of the loans, of which there can be fifty a second, into the few events that a person would read. */
final class Narrator {
    private static final long SHORTEST_SPACING_NS = TimeUnit.SECONDS.toNanos(1);
    private static final long LONGEST_SPACING_NS = TimeUnit.MINUTES.toNanos(1);
    private static final long SETTLED_NS = TimeUnit.MILLISECONDS.toNanos(250);

    private final Consumer<Report> reports;
    private long toldCpuMillis = Long.MAX_VALUE;
    private long toldCpuNs;
    private long spacingNs;
    private int untoldSqueezes;
    private long toldMemoryBytes;

    Narrator(Consumer<Report> reports, long nowNs) {
        this.reports = reports;
        toldCpuNs = nowNs - 2 * LONGEST_SPACING_NS;
    }

    void tell(Loans before, Loans after, long reserveBytes, boolean batchRuns) {
        tellCpu(before.cpu(), after.cpu(), after.cpuLimits(), after.atNs());
        MemoryLending.Loan memory = after.memory();
        long change = memory.bytes() - toldMemoryBytes;
        if (!batchRuns || toldMemoryBytes == 0) {
            toldMemoryBytes = memory.bytes();
        } else if (change <= -reserveBytes
                || (change >= reserveBytes && memory.bytes() == before.memory().bytes())) {
            toldMemoryBytes = memory.bytes();
            note(
                    change < 0 ? Event.Kind.SQUEEZED : Event.Kind.RELAXED,
                    "batch may hold " + Amounts.bytes(memory.bytes()) + " of memory: protected work needs "
                            + Amounts.bytes(memory.neededBytes()));
        }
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
            // While squeezes keep coming, they are told less and less often.
            spacingNs = nowNs - toldCpuNs > 2 * spacingNs
                    ? SHORTEST_SPACING_NS
                    : Math.min(LONGEST_SPACING_NS, 2 * spacingNs);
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
        reports.accept(new Report.Note(kind, reason));
    }
}
