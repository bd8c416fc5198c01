package io.ullage.core.lending;

import io.ullage.core.quantity.Amounts;

/**
 * Decides how long memory may go unread: for as long as the fastest growth would take to use up the slack. The reserve
 * is no part of the slack, so it is still whole when the guard next looks.
 *
 * @param cpus how many could be faulting pages in at once
 * @param throttles as in {@link MemoryLending}
 */
public record MemoryPace(int cpus, boolean throttles) {
    /** About what one CPU manages with huge pages. With small ones it manages a third of that. */
    private static final double BYTES_PER_CPU_SECOND = 4096.0 * Amounts.MIB;

    /** Beyond this many, the memory bus sets the pace. */
    private static final int MAX_CPUS = 32;

    /** Pipes, sockets and slab set off no threshold, and take a system call for every few pages. */
    private static final double UNSIGNALLED_BYTES_PER_CPU_SECOND = BYTES_PER_CPU_SECOND / 8;

    /**
     * Returns zero if there is no slack, or no telling.
     *
     * @param signalledBytes by how much memory can grow with the kernel signalling each step of the way
     */
    public long periodNs(MemoryLoan loan, long signalledBytes) {
        if (!loan.known()) {
            return 0;
        }
        int faulting = Math.max(1, Math.min(MAX_CPUS, cpus));
        long usage = loan.batch().usage();
        // Batch's cache counts, since a service that grows into it may lose its own instead.
        long slack = Math.min(loan.bytes() - usage, -loan.expectedExcessBytes());
        long belowLimit = loan.limits().highBytes() - loan.batch().heldAtMost();
        // A job that meets a limit which only throttles loses a moment, and not its life.
        double bySlack = Math.min((double) slack / faulting, (double) belowLimit / (throttles ? 1 : faulting))
                / BYTES_PER_CPU_SECOND;
        // At its limit a job trades cache for heap, and no usage changes.
        long signalled = Math.min(Math.min(slack, signalledBytes), loan.limits().highBytes() - usage);
        double bySignal = signalled / (faulting * UNSIGNALLED_BYTES_PER_CPU_SECOND);
        // Memory that is on the move is followed in the steps by which the loan changes.
        double rate = Math.abs(loan.servicesTrend().bytesPerSecond())
                + Math.abs(loan.batchTrend().bytesPerSecond());
        double byTrend = loan.reserveBytes() / 8.0 / Math.max(1, rate);
        return (long) (1e9 * Math.max(0, Math.min(byTrend, Math.max(bySlack, bySignal))));
    }
}
