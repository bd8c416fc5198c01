package io.ullage.agent.queue;

import io.ullage.core.advisor.Headroom;
import io.ullage.core.node.Node;
import io.ullage.core.queue.CpuSlots;
import io.ullage.core.queue.QueueRoom;
import io.ullage.core.workload.Resources;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/** Works out the room that the queue's policy may hand out. */
final class RoomEstimator {
    private static final long SECOND_NS = TimeUnit.SECONDS.toNanos(1);

    /** Memory counts as room once it has been lent for this many seconds, since a service may want it straight back. */
    private static final int STEADY_SECONDS = 3;

    private final Workloads workloads;
    private final JobMeter meter;
    private final LongSupplier strandedBytes;
    private final Deque<Long> lowestLoans = new ArrayDeque<>();
    private long lowestLoan = Long.MAX_VALUE;
    private long secondNs;
    private long usedCpuUsec;
    private int extraSlots;

    RoomEstimator(Workloads workloads, JobMeter meter, LongSupplier strandedBytes, long nowNs) {
        this.workloads = workloads;
        this.meter = meter;
        this.strandedBytes = strandedBytes;
        secondNs = nowNs;
    }

    /** @param awaitsCpu whether a job is waiting for a slot */
    void step(long nowNs, boolean awaitsCpu) {
        long elapsedNs = nowNs - secondNs;
        if (elapsedNs >= SECOND_NS) {
            lowestLoans.addLast(lowestLoan);
            while (lowestLoans.size() > (elapsedNs > STEADY_SECONDS * SECOND_NS ? 0 : STEADY_SECONDS)) {
                lowestLoans.removeFirst();
            }
            lowestLoan = Long.MAX_VALUE;
            long usedMillicores = (meter.usedCpuUsec() - usedCpuUsec) * 1_000_000 / elapsedNs;
            extraSlots = awaitsCpu
                    ? CpuSlots.nextExtra(
                            extraSlots,
                            cpus(),
                            workloads.lendable().millicores(),
                            usedMillicores,
                            workloads.node().settings().maxPods())
                    : extraSlots / 2;
            usedCpuUsec = meter.usedCpuUsec();
            secondNs = nowNs;
        }
        lowestLoan = Math.min(lowestLoan, workloads.lendable().memoryBytes());
    }

    private int cpus() {
        return (int) Math.max(1, (workloads.spareMillicores() + 500) / 1000);
    }

    QueueRoom room(boolean borrows) {
        if (!borrows) {
            Node node = workloads.node();
            return new QueueRoom(node.allocatable(Resources.CPU), node.allocatable(Resources.MEMORY), 0, 1, 0);
        }
        Headroom lendable = workloads.lendable();
        long steadyBytes = lowestLoans.stream().reduce(Math.min(lowestLoan, lendable.memoryBytes()), Math::min);
        return new QueueRoom(
                lendable.millicores(),
                Math.max(0, steadyBytes - strandedBytes.getAsLong()),
                meter.recentLoss().isTolerable() ? lendable.memoryBytes() - strandedBytes.getAsLong() : 0,
                cpus(),
                cpus() + extraSlots);
    }
}
