package io.ullage.core.job;

import java.time.Duration;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * A job at one moment, as it is stored and listed.
 *
 * @param since when it came into this state
 * @param reason why it waits, is slow or has ended
 * @param expectedBytes zero while that is not known
 * @param exitStatus as a shell gives it; null unless a launcher has seen its last attempt end
 */
public record JobRecord(
        JobIdentity identity,
        JobState state,
        Instant since,
        @Nullable String reason,
        int priority,
        long expectedBytes,
        JobAccount account,
        @Nullable Integer exitStatus) {
    public static JobRecord queued(JobIdentity identity, int priority) {
        return new JobRecord(identity, JobState.QUEUED, identity.queuedAt(), null, priority, 0, JobAccount.NONE, null);
    }

    public String uid() {
        return identity.uid();
    }

    public JobRecord in(JobState next, @Nullable String why, Instant now) {
        return new JobRecord(
                identity, next, now, why, priority, expectedBytes, account.withWaited(waitedMs(now)), exitStatus);
    }

    public JobRecord explained(@Nullable String why, long expected) {
        return new JobRecord(identity, state, since, why, priority, expected, account, exitStatus);
    }

    public JobRecord withPriority(int other) {
        return new JobRecord(identity, state, since, reason, other, expectedBytes, account, exitStatus);
    }

    public JobRecord with(JobAccount other) {
        return new JobRecord(identity, state, since, reason, priority, expectedBytes, other, exitStatus);
    }

    public JobRecord withExitStatus(@Nullable Integer status) {
        return new JobRecord(identity, state, since, reason, priority, expectedBytes, account, status);
    }

    /** Includes the present wait. */
    public long waitedMs(Instant now) {
        return account.waitedMs()
                + (state == JobState.QUEUED
                        ? Math.max(0, Duration.between(since, now).toMillis())
                        : 0);
    }
}
