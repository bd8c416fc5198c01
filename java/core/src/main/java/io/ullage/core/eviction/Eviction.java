package io.ullage.core.eviction;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Ranking;
import java.time.Duration;

/**
 * A decision to end a workload.
 *
 * @param grace the longest that it may have from SIGTERM to SIGKILL; zero to kill it at once
 * @param reason the figures that led to it
 * @param freedBytes the memory that its end is counted on to free
 */
public record Eviction(
        Allocation victim, Cause cause, Duration grace, String reason, Ranking ranking, long freedBytes) {
    /** Why a workload is to go. */
    public enum Cause {
        /** Batch holds memory that protected work needs now. */
        SHORTAGE,
        /** The kernel has killed a part of it, and the rest must not go on to report success. */
        OOM_KILL,
        /** It is taking the last of a filesystem. */
        FULL_DISK,
        /** It gets much less than it asked for, and would be better off elsewhere. */
        STARVATION,
        /** Services overload their pool. */
        LOAD,
        /** Another eviction strategy has chosen it. */
        PRESSURE,
        REQUEST,
        /** Its owner has deleted it, which takes the same path but is not logged as an eviction. */
        DELETION
    }

    /** With the victim's whole grace. */
    public static Eviction of(Allocation victim, Cause cause, String reason) {

        return new Eviction(victim, cause, victim.pod().grace(), reason, Ranking.NONE, 0);
    }

    public static Eviction afterOomKill(Allocation victim) {
        return of(victim, Cause.OOM_KILL, "it ran out of memory, and the kernel killed a process of it")
                .withoutGrace();
    }

    public Eviction withoutGrace() {
        return withGrace(Duration.ZERO);
    }

    public Eviction withGrace(Duration other) {
        return new Eviction(victim, cause, other, reason, ranking, freedBytes);
    }

    /** Whether it must never wait behind the others. */
    public boolean isForMemory() {
        return cause == Cause.SHORTAGE || cause == Cause.OOM_KILL;
    }
}
