package io.ullage.core.queue;

import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobRecord;
import io.ullage.core.job.JobState;
import java.util.LinkedHashMap;
import java.util.Map;

/** What jobs needed before, by their name, their command and its family. It is bounded, and for one thread. */
public final class PeakMemory {
    private static final int KEPT = 6000;

    /** Users are kept apart, since one could otherwise hold up another's jobs. */
    private record Key(int user, char by, Object value) {}

    private final Map<Key, Long> peaks = new LinkedHashMap<>(16, 0.75f, true);

    private final Map<Key, FamilyGrowth> growths = new LinkedHashMap<>(16, 0.75f, true);

    /** Takes an attempt that has run to its end. This is not stored, since three jobs teach it again. */
    public void learnGrowth(JobIdentity job, MemoryTrace ended) {
        growths.put(familyOf(job), growthOfFamily(job).and(ended));
        if (growths.size() > KEPT / 10) {
            growths.remove(growths.keySet().iterator().next());
        }
    }

    FamilyGrowth growthOfFamily(JobIdentity job) {
        return growths.getOrDefault(familyOf(job), FamilyGrowth.UNKNOWN);
    }

    public void learn(JobRecord ended) {
        long peak = ended.account().peakBytes();
        if (peak > 0) {
            JobIdentity job = ended.identity();
            boolean whole = ended.state() == JobState.SUCCEEDED || ended.state() == JobState.UNKNOWN;
            if (job.named()) {
                learn(nameOf(job), peak, whole ? 2 : 0, ended.state());
            }
            learn(commandOf(job), peak, whole ? 2 : 0, ended.state());
            // The next job of a family may be as large as any recent one.
            learn(familyOf(job), peak, whole ? 16 : 0, ended.state());
        }
    }

    /** @param fall a figure falls by one part in this many of the difference; zero if the run was cut short */
    private void learn(Key key, long peak, int fall, JobState state) {
        if (state != JobState.CANCELLED || peaks.containsKey(key)) {
            peaks.merge(key, peak, (old, unused) -> Math.max(peak, fall == 0 ? old : old - (old - peak) / fall));
        }
        if (peaks.size() > KEPT) {
            peaks.remove(peaks.keySet().iterator().next());
        }
    }

    /** Returns zero if neither its name nor its command has run before. */
    long ofSame(JobIdentity job) {
        Long byName = job.named() ? peaks.get(nameOf(job)) : null;
        return byName != null ? byName : peaks.getOrDefault(commandOf(job), 0L);
    }

    long ofFamily(JobIdentity job) {
        return peaks.getOrDefault(familyOf(job), 0L);
    }

    private static Key nameOf(JobIdentity job) {
        return new Key(job.user(), 'n', job.fullName());
    }

    private static Key commandOf(JobIdentity job) {
        return new Key(job.user(), 'c', job.command().digest());
    }

    private static Key familyOf(JobIdentity job) {
        return new Key(job.user(), 'f', job.command().family());
    }
}
