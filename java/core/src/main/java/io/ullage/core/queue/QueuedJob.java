package io.ullage.core.queue;

import io.ullage.core.job.JobIdentity;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * A job as the queue's policy sees it.
 *
 * @param arrivalNs orders jobs by age, on a clock that outlasts the agent
 * @param waitingSinceNs on the agent's clock
 * @param requestBytes zero if it named none, as with {@code millicores}
 * @param retryBytes what an earlier attempt was seen to need; zero for the first
 * @param isOverbookable whether it is sure to be run again after an eviction, with a retry to spare
 * @param outer the uid of the job that started it
 */
public record QueuedJob(
        JobIdentity identity,
        boolean borrows,
        int priority,
        long arrivalNs,
        long waitingSinceNs,
        long millicores,
        long requestBytes,
        long retryBytes,
        boolean isOverbookable,
        @Nullable String outer) {
    public static final Comparator<QueuedJob> BY_PRIORITY_THEN_AGE = Comparator.comparingLong(
                    (QueuedJob job) -> -(long) job.priority())
            .thenComparingLong(QueuedJob::arrivalNs)
            .thenComparing(QueuedJob::uid);

    public String uid() {
        return identity.uid();
    }

    public QueuedJob withPriority(int other) {
        return new QueuedJob(
                identity,
                borrows,
                other,
                arrivalNs,
                waitingSinceNs,
                millicores,
                requestBytes,
                retryBytes,
                isOverbookable,
                outer);
    }

    int user() {
        return identity.user();
    }

    boolean isFromBatch() {
        return identity.kind() == JobIdentity.Kind.BATCH;
    }

    /** Returns whether it is one of the jobs that start about one to a CPU. */
    boolean takesCpuSlot() {
        return isFromBatch() && millicores == 0;
    }
}
