package io.ullage.core.eviction;

import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Ranking;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** Chooses the batch jobs that end for a shortage of memory. */
public final class MemoryVictimSelector {
    /** Jobs that are leaving anyway, then by priority, and then those over their request before those within it. */
    private static final Comparator<JobFootprint> BY_RANK = Comparator.comparing(
                    (JobFootprint job) -> job.state() != JobFootprint.State.LEAVING)
            .thenComparingInt(job -> job.job().pod().priority())
            .thenComparing(job -> !job.isOverRequest());

    private MemoryVictimSelector() {}

    /**
     * Returns no more victims than the shortage calls for now, and none if no job's end would help. The trend only says
     * which job goes, so that small ones do not die just before the large one that had to go anyway.
     *
     * @param returningBytes what the evictions under way will free
     */
    public static List<Eviction> select(MemoryLoan loan, long returningBytes, List<JobFootprint> jobs) {
        long shortage = loan.shortageBytes() - returningBytes;
        // The loan has already shrunk for growth that the kernel has not sorted yet.
        long growth = Math.max(
                loan.servicesTrend().expectedBytes() + loan.batchTrend().expectedBytes(),
                loan.borrowedBytes() - loan.bytes() - loan.shortageBytes());
        List<JobFootprint> left = new ArrayList<>(thatWouldHelp(loan, returningBytes, shortage + growth, jobs));
        Ranking ranking = Ranking.of(describe(left));
        List<Eviction> evictions = new ArrayList<>();
        while (shortage > 0 && !left.isEmpty()) {
            JobFootprint victim = pick(left, shortage, shortage + growth);
            left.remove(victim);
            shortage -= victim.freedBytes();
            evictions.add(new Eviction(
                    victim.job(),
                    Eviction.Cause.SHORTAGE,
                    loan.isUrgent() ? Duration.ZERO : victim.job().pod().grace(),
                    explain(loan, victim),
                    ranking,
                    victim.freedBytes()));
        }
        return evictions;
    }

    /** Where the shortage is due to memory that no kill frees, a bystander goes only if it covers a real part of it. */
    private static List<JobFootprint> thatWouldHelp(
            MemoryLoan loan, long returningBytes, long goalBytes, List<JobFootprint> jobs) {
        List<JobFootprint> candidates = jobs.stream()
                .filter(job -> job.state() != JobFootprint.State.EXITING && job.freedBytes() >= Amounts.MIB)
                .toList();
        long freeable = freedBy(candidates);
        long stuck = loan.batch().heldAtLeast() - freeable - returningBytes;
        if (stuck < Math.max(MemoryLending.FLOOR_BYTES, loan.shortageBytes())
                || freeable >= Math.max(2 * MemoryLending.FLOOR_BYTES, goalBytes / 2)) {
            return candidates;
        }
        return candidates.stream()
                .filter(job -> job.freedBytes() >= Math.max(MemoryLending.FLOOR_BYTES, goalBytes / 4))
                .toList();
    }

    /**
     * A job is spared while those ranked below it can cover the shortage. If they cannot, its rank goes first, which
     * may spare them. Within a rank, the job that frees enough for the least work goes.
     *
     * @param jobs at least one
     */
    static JobFootprint pick(List<JobFootprint> jobs, long shortageBytes, long goalBytes) {
        SortedMap<JobFootprint, List<JobFootprint>> ranks = new TreeMap<>(BY_RANK);
        jobs.forEach(
                job -> ranks.computeIfAbsent(job, first -> new ArrayList<>()).add(job));
        List<JobFootprint> rank = List.of();
        long covered = 0;
        for (Iterator<List<JobFootprint>> next = ranks.values().iterator();
                next.hasNext() && covered < shortageBytes; ) {
            rank = next.next();
            covered += freedBy(rank);
        }
        long largest = rank.stream().mapToLong(JobFootprint::freedBytes).max().orElseThrow();
        // If none frees all that is expected, any that is nearly the largest will do.
        long enough = goalBytes <= largest ? goalBytes : Math.max(Math.min(shortageBytes, largest), largest * 4 / 5);
        return rank.stream()
                .filter(job -> job.freedBytes() >= enough)
                .min(Comparator.comparingLong(JobFootprint::cpuUsec).thenComparingLong(JobFootprint::freedBytes))
                .orElseThrow();
    }

    private static long freedBy(List<JobFootprint> jobs) {
        return jobs.stream().mapToLong(JobFootprint::freedBytes).sum();
    }

    private static String explain(MemoryLoan loan, JobFootprint victim) {
        return "to free " + Amounts.bytes(victim.freedBytes()) + ": " + loan.describe();
    }

    private static List<String> describe(List<JobFootprint> jobs) {
        return jobs.stream()
                .sorted(BY_RANK.thenComparingLong(job -> -job.freedBytes()))
                .map(job -> job.job().pod().fullName() + " (priority "
                        + job.job().pod().priority()
                        + (job.isOverRequest() ? "" : ", within its request")
                        + ", frees " + Amounts.bytes(job.freedBytes()) + ", " + job.cpuUsec() / 1_000_000
                        + "s of work)")
                .toList();
    }
}
