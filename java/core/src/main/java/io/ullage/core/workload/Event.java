package io.ullage.core.workload;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * One decision, with its reason.
 *
 * @param workload {@code namespace/name}, or null when it concerns all batch work or the agent
 * @param batch whether it admits a workload as batch
 */
public record Event(Instant time, Kind kind, @Nullable String workload, String reason, Ranking ranking, boolean batch) {

    /** Returns the reason and the ranking, for a reader who may see everyone's work. */
    public String fullReason() {
        return ranking.after(reason);
    }

    public enum Kind implements Labelled {
        ADMITTED,
        REFUSED,
        RESIZED,
        RELEASED,
        SQUEEZED,
        RELAXED,
        EVICTED,
        REPAIRED,
        RELOADED,
        OFFERED,
        ADVISED,
        SPARED,
        FAILED,
        SWAPPED,
        RESUMED,
        STRANDED,
        HURT,
        STALLED,
        RELIEVED,
        UNMEASURED;

        /** Whether it explains the loss of a job's work, and so outlasts the routine events around it. */
        public boolean isKeptLong() {
            return this == EVICTED || this == STRANDED;
        }
    }
}
