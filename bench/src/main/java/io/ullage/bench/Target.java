package io.ullage.bench;

import com.google.errorprone.annotations.FormatMethod;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Every budget, in one place. */
enum Target {
    STEADY_DAY_OVER_STATIC("finished work over static", Bound.AT_LEAST, 0.9),
    UNEVEN_DAY_OVER_STATIC("finished work over static", Bound.AT_LEAST, 1.2),
    SMALL_JOBS_OVER_STATIC("finished work over static, with small jobs", Bound.NONE, 0),
    DAY_LOST_PERCENT("work lost to evictions, percent", Bound.AT_MOST, 10),
    DAY_P99_OVER_STATIC("service p99 over static", Bound.AT_MOST, 1.2),
    SWEEP_OVER_BARE_LOOP("a sweep over a bare C loop", Bound.AT_MOST, 1.15),
    RUNC_OVER_SWEEP("runc's reader over a sweep", Bound.AT_LEAST, 3.5),
    SWEEP_ALLOCATION("bytes allocated by a sweep", Bound.AT_MOST, 0),
    STREAM_OVER_ECHO("p99 from sweep to subscriber over an echo", Bound.AT_MOST, 2),
    CPU_OVER_IDLE("service p99 over the idle class", Bound.AT_MOST, 1.1),
    MORE_SLOW_ROUNDS("rounds above twice alone, less those under the idle class", Bound.AT_MOST, 0),
    CPU_WITHOUT_IDLE_OVER_ALONE("service p99 over alone", Bound.AT_MOST, 1.5),
    IDLE_CPU_LENT("batch's share of idle CPU", Bound.AT_LEAST, 0.95),
    IDLE_CPU_LENT_WITHOUT_IDLE("batch's share of idle CPU", Bound.AT_LEAST, 0.9),
    OBJECTIVE_OVER_IDLE("service p99 over the idle class", Bound.AT_MOST, 0.99),
    CPU_LENT_UNDER_OBJECTIVE("batch's share of idle CPU", Bound.NONE, 0),
    LOCK_WAIT_SECONDS("the longest wait for the lock, s", Bound.AT_MOST, 2),
    MEMORY_OVER_ALONE("service p99 over alone", Bound.AT_MOST, 1.25),
    UNUSED_MEMORY_LENT("batch's share of unused memory", Bound.AT_LEAST, 0.8),
    SERVICES_KILLED("services killed", Bound.FAULTS, 0),
    LOST_CPU_SECONDS("CPU-seconds of batch work lost", Bound.NONE, 0),
    REDIS_STALL_OVER_FIXED_CAP("Redis's memory stall over that under a fixed cap", Bound.AT_MOST, 0.05),
    JOBS_ENDED_NEEDLESSLY("jobs ended beyond those that had to", Bound.AT_MOST, 0),
    CACHED_TABLE_OVER_ALONE("pgbench's p99 over alone", Bound.AT_MOST, 1.25),
    REFAULTED_PAGES("pages that the database lost and read again", Bound.NONE, 0),
    OVER_FIXED_SHARE("service p99 over that beside a fixed share", Bound.NONE, 0),
    BOOKED_RATE_KEPT("the service's share of its booked rate", Bound.AT_LEAST, 0.95),
    UNMANAGED_OVER_SHAPED("unmanaged p99 round trip over the service's", Bound.AT_LEAST, 5),
    IDLE_LINK_LENT("batch's share of the idle link", Bound.AT_LEAST, 0.9),
    DISK_OVER_ALONE("service p99 over alone", Bound.AT_MOST, 1.5),
    BUSY_DISK_OVER_FIXED_CAP("batch's rate beside the service, over the best fixed cap's", Bound.AT_LEAST, 0.8),
    IDLE_DISK_LENT("batch's share of its unmanaged rate, with the service idle", Bound.AT_LEAST, 0.8),
    POSTGRES_OVER_ALONE("pgbench's p99 over alone", Bound.AT_MOST, 1.3),
    IDLE_CPU_LENT_BESIDE_POSTGRES("batch's share of idle CPU", Bound.AT_LEAST, 0.85),
    PROBE_ERROR_PERCENT("the wait behind batch, off a known load by percent", Bound.AT_MOST, 10),
    PROBE_SWITCH_USEC("what the probe adds to a wake-up and a switch, µs", Bound.AT_MOST, 0.5),
    PROBE_REACTION_MS("p99 from a wait behind batch to the squeeze, ms", Bound.AT_MOST, 15),
    REACTION_MS("p99 from trouble to squeeze, ms", Bound.AT_MOST, 50),
    RESIDENT_MIB("the agent's peak resident memory, MiB", Bound.AT_MOST, 128),
    RUN_OVER_BARE_JVM("run -- true over a bare JVM", Bound.AT_MOST, 0.8),
    BATCH_OVER_BARE_JVM("batch -- true over a bare JVM", Bound.AT_MOST, 0.8),
    WAITING_JOB_MIB("a waiting job's PSS, MiB", Bound.AT_MOST, 2),
    WAITING_JOB_WAKE_UPS("wake-ups of waiting jobs", Bound.AT_MOST, 0),
    HAND_OVER_MS("p99 from a job's end to the next one's start, ms", Bound.AT_MOST, 50),
    BACKLOG_OVER_XARGS("the time of the backlog over that of xargs", Bound.AT_MOST, 1.15),
    JOBS_UNFINISHED("jobs that did not finish", Bound.FAULTS, 0),
    CPU_LOST_PERCENT("their CPU time that was lost, percent", Bound.AT_MOST, 5),
    MANY_OVER_FEW_WAITING("the agent's CPU time for ten times the waiting jobs", Bound.AT_MOST, 12),
    RELEASE_MS("from a job's exit to its release, ms", Bound.AT_MOST, 50),
    GET_OVER_BARE_JVM("get over a bare JVM", Bound.AT_MOST, 8),
    RESTART_OVER_BARE_JVM("a restart until the guard works, over a bare JVM", Bound.AT_MOST, 15),
    AGENT_CPU_PERCENT("the agent's share of one CPU, percent", Bound.AT_MOST, 1),
    STEADY_RESIDENT_MIB("its peak resident memory then, MiB", Bound.AT_MOST, 112),
    MANY_OVER_FEW_PODS_CPU("its CPU with 2,000 pods over 250", Bound.AT_MOST, 8),
    MERGE_OVER_SEARCH("the exhaustive merge over the search, on 8 nodes", Bound.AT_LEAST, 1000),
    SEARCH_64_OVER_8("the search on 64 nodes over 8", Bound.AT_MOST, 20),
    ADMIT_OVER_BARE("p99 of Admit over its bare parts", Bound.AT_MOST, 2),
    MANY_OVER_FEW_PODS("admitting 2,000 pods over 200", Bound.AT_MOST, 12),
    EVICTION_SECONDS("from overload to the first eviction, s", Bound.AT_MOST, 5),
    KATALYST_OVER_EVICTION("the same under preset katalyst, over that", Bound.AT_LEAST, 40),
    SPIKE_EVICTIONS("evictions", Bound.AT_MOST, 0),
    ROUND_OVER_SWEEP("a round of 250 pods over a sweep of them", Bound.AT_MOST, 1),
    MANY_OVER_FEW_IN_A_ROUND("a round of 2,500 pods over 250", Bound.AT_MOST, 12),
    REPLAY_SPEED("replay over real time", Bound.AT_LEAST, 1000),
    NRI_REPLY("p99 of a reply, in percent of the runtime's timeout", Bound.AT_MOST, 1),
    NRI_FIRST_REPLY("the first reply, likewise", Bound.AT_MOST, 10),
    NRI_SYNC("a sync, likewise", Bound.AT_MOST, 10),
    KUBERNETES_RESIDENT_MIB("the agent's peak resident memory, MiB", Bound.AT_MOST, 192),
    WRITES_A_MINUTE("writes to the API server a minute", Bound.AT_MOST, 3),
    SILENT_NODE_SECONDS("from an agent's death until its node shows it, s", Bound.AT_MOST, 180),
    WEBHOOK_OVER_ECHO("p99 of a conversion over an echo", Bound.AT_MOST, 2),
    PODS_REFUSED("pods refused by their node, or not placed", Bound.FAULTS, 0),
    BURST_OVER_OVER_RESERVE("the time to place the burst, over OverReserve's", Bound.AT_MOST, 0.5),
    THROUGHPUT_OVER_IDLE_EXTENDER("throughput over that with an extender that does nothing", Bound.AT_LEAST, 0.8),
    MANY_OVER_FEW_NODES("filter and score over 5,000 nodes, over 500", Bound.AT_MOST, 12),
    EXTENDER_CPU_MILLIS("the extender's CPU time for a pod, ms", Bound.AT_MOST, 1.5),
    SCHEDULER_HEAP_MIB("the extender's heap, MiB", Bound.AT_MOST, 256),
    KATALYST_CALL_OVER_ECHO("p99 of a call over an echo of the same sizes", Bound.AT_MOST, 2),
    PROMISES_BROKEN("acknowledgements and refusals that did not hold", Bound.FAULTS, 0),
    PROTECTED_KILLED("protected processes killed", Bound.FAULTS, 0),
    FAULTS_MISHANDLED("faults not reported, or not recovered from", Bound.FAULTS, 0),
    LEFT_BY_RESTORE("things that restore left", Bound.FAULTS, 0),
    FINAL_OVER_WARM_MEMORY("resident memory at the end, over that after warm-up", Bound.AT_MOST, 1.1),
    DESCRIPTORS_GAINED("descriptors gained since warm-up", Bound.AT_MOST, 2),
    THREADS_GAINED("threads, likewise", Bound.AT_MOST, 2),
    CGROUPS_GAINED("cgroups, likewise", Bound.FAULTS, 0),
    SOAK_CPU("CPUs that the run used, with its agents", Bound.NONE, 0),
    SETS_OVER_BITSET("libullage's time over BitSet's", Bound.AT_MOST, 1),
    RING_OVER_JAVA("libullage's time over Java's", Bound.NONE, 0);

    private enum Bound {
        AT_MOST,
        AT_LEAST,
        /** A count of faults, which no slow machine or short run excuses. */
        FAULTS,
        NONE
    }

    /**
     * @param met null if there is no budget, or the figure was skipped
     * @param fault whether it shows that Ullage did something wrong, as opposed to slowly or at too great a cost
     */
    record Figure(
            String what,
            @Nullable Double value,
            @Nullable String budget,
            @Nullable Boolean met,
            boolean fault,
            String detail) {
        boolean failsTheRun(boolean quick) {
            return quick ? fault : Objects.equals(met, false);
        }
    }

    private final String what;
    private final Bound bound;
    private final double limit;

    Target(String what, Bound bound, double limit) {
        this.what = what;
        this.bound = bound;
        this.limit = limit;
    }

    @FormatMethod
    Figure measured(double value, String detail, Object... arguments) {
        Boolean met = bound == Bound.NONE ? null : bound == Bound.AT_LEAST ? value >= limit : value <= limit;
        return new Figure(
                what,
                Math.round(value * 100) / 100.0,
                budget(),
                met,
                bound == Bound.FAULTS && value > limit,
                String.format(Locale.ROOT, detail, arguments));
    }

    Figure skipped(String why) {
        return new Figure(what, null, budget(), null, false, "skipped: " + why);
    }

    private @Nullable String budget() {
        return bound == Bound.NONE
                ? null
                : (bound == Bound.AT_LEAST ? ">= " : "<= ")
                        + BigDecimal.valueOf(limit).stripTrailingZeros().toPlainString();
    }
}
