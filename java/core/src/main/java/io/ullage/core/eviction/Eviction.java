package io.ullage.core.eviction;

import io.ullage.core.workload.Allocation;
import java.time.Duration;

/**
 * A decision to end a workload.
 *
 * @param grace the longest that it may have from SIGTERM to SIGKILL; zero to kill it at once
 * @param reason the figures, and the ranking of the candidates
 * @param freedBytes the memory that its end is counted on to free
 */
public record Eviction(Allocation victim, Cause cause, Duration grace, String reason, long freedBytes) {
    /** Why a workload is to go. */
    public enum Cause {
        /** Batch holds memory that protected work needs now. */
        SHORTAGE,
        /** The kernel has killed a part of it, and the rest must not go on to report success. */
        OOM_KILL,
        /** It gets much less than it asked for, and would be better off elsewhere. */
        STARVATION,
        /** Services overload their pool. */
        LOAD,
        PRESSURE,
        REQUEST,
        /** Its owner has deleted it, which takes the same path but is not logged as an eviction. */
        DELETION
    }

    /** With the victim's whole grace. */
    public static Eviction of(Allocation victim, Cause cause, String reason) {
        return new Eviction(victim, cause, victim.pod().grace(), reason, 0);
    }

    public static Eviction afterOomKill(Allocation victim) {
        return of(victim, Cause.OOM_KILL, "it ran out of memory, and the kernel killed a process of it")
                .withoutGrace();
    }

    public Eviction withoutGrace() {
        return new Eviction(victim, cause, Duration.ZERO, reason, freedBytes);
    }

    /** Whether it must never wait behind the others. */
    public boolean isForMemory() {
        return cause == Cause.SHORTAGE || cause == Cause.OOM_KILL;
    }
}
