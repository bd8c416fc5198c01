package io.ullage.core.lending;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Pod;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Chooses the batch job to kill for a memory shortage. After each kill the shortage is measured anew. */
public final class Victims {
    public record Candidate(Pod pod, long pinnedBytes) {}

    private Victims() {}

    /** What the choice was among, for the decision log. */
    public static List<String> describe(List<Candidate> jobs) {
        return jobs.stream()
                .sorted(Comparator.<Candidate>comparingInt(job -> job.pod().priority())
                        .thenComparingLong(job -> -job.pinnedBytes()))
                .map(job -> "%s (priority %d, holds %s)"
                        .formatted(job.pod().fullName(), job.pod().priority(), Amounts.bytes(job.pinnedBytes())))
                .toList();
    }

    /**
     * A job is spared while those of lower priority can cover the shortage. Among the rest, the least important and
     * then smallest job that covers it alone goes; if there is none, the largest.
     */
    public static Optional<Candidate> choose(List<Candidate> jobs, long shortageBytes) {
        List<Candidate> ranked = jobs.stream()
                .filter(job -> job.pinnedBytes() > 0)
                .sorted(Comparator.<Candidate>comparingInt(job -> job.pod().priority())
                        .thenComparingLong(Candidate::pinnedBytes))
                .toList();
        List<Candidate> eligible = new ArrayList<>();
        long covered = 0;
        for (Candidate job : ranked) {
            if (!eligible.isEmpty()
                    && covered >= shortageBytes
                    && job.pod().priority()
                            > eligible.get(eligible.size() - 1).pod().priority()) {
                break;
            }
            eligible.add(job);
            covered += job.pinnedBytes();
        }
        return eligible.stream()
                .filter(job -> job.pinnedBytes() >= shortageBytes)
                .findFirst()
                .or(() -> eligible.stream().max(Comparator.comparingLong(Candidate::pinnedBytes)));
    }
}
