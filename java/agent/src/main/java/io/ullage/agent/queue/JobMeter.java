package io.ullage.agent.queue;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.eviction.MemoryContext;
import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.job.AttemptEnd;
import io.ullage.core.job.JobUsage;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.queue.RecentLoss;
import io.ullage.core.workload.Release;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

/** Measures the jobs that run: for their accounts, and more often while others wait to learn their size. */
final class JobMeter {
    private static final long GROWING_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(200);
    private static final long WAITED_FOR_PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long ACCOUNTS_PERIOD_NS = TimeUnit.SECONDS.toNanos(2);

    /** With more jobs than this, the periods grow in proportion. */
    private static final int MANY_JOBS = 40;

    private final JobTable table;
    private final MemoryContext context;
    private boolean measuring;
    private long measuredNs;
    private long usedCpuUsec;
    private RecentLoss recentLoss = RecentLoss.NONE;

    JobMeter(JobTable table, MemoryContext context) {
        this.table = table;
        this.context = context;
        measuredNs = table.nowNs();
    }

    /** Starts what is due, and returns how long it is until the next thing. */
    long step(long nowNs) {
        List<Job> jobs = table.in(Job.Phase.RUNNING).stream()
                .filter(job -> job.borrows && job.attempt.allocation != null)
                .toList();
        if (jobs.isEmpty() || measuring) {
            return Long.MAX_VALUE;
        }
        long dueInNs = periodNs(jobs, nowNs) * Math.max(MANY_JOBS, jobs.size()) / MANY_JOBS - (nowNs - measuredNs);
        if (dueInNs > 0) {
            return dueInNs;
        }
        measuring = true;
        context.whenDone(
                context.memory()
                        .measure(jobs.stream()
                                .map(job -> requireNonNull(job.attempt.allocation))
                                .toList()),
                measured -> {
                    measuring = false;
                    measuredNs = table.nowNs();
                    Objects.requireNonNullElse(measured, List.<JobFootprint>of())
                            .forEach(this::take);
                    table.noteChange();
                });
        return Long.MAX_VALUE;
    }

    private long periodNs(List<Job> jobs, long nowNs) {
        boolean anyGrows = jobs.stream().anyMatch(job -> job.attempt.memory.isGrowing(nowNs));
        if (table.waiting().size() > 0) {
            return anyGrows ? GROWING_PERIOD_NS : WAITED_FOR_PERIOD_NS;
        }
        return anyGrows ? WAITED_FOR_PERIOD_NS : ACCOUNTS_PERIOD_NS;
    }

    private void take(JobFootprint footprint) {
        table.find(footprint.job().uid())
                .filter(job -> job.attempt.allocation != null
                        && job.attempt.allocation.generation()
                                == footprint.job().generation())
                .ifPresent(job -> {
                    Job.Attempt attempt = job.attempt;
                    MemoryAccount account = footprint.account();
                    long bytes = account.heldAtLeast() + account.swapped();
                    attempt.memory = attempt.memory.next(bytes, table.nowNs());
                    attempt.mostCacheBytes = Math.max(attempt.mostCacheBytes, account.cache());
                    attempt.highestLoanBytes = Math.max(
                            attempt.highestLoanBytes, context.loan().get().bytes());
                    add(job, new JobUsage(footprint.cpuUsec(), bytes));
                });
    }

    /** The kernel's peak catches what came and went between two readings, but it includes the page cache. */
    void takeLast(Job job, Release.Usage last) {
        long cacheBytes = Math.max(job.attempt.mostCacheBytes, last.cacheBytes());
        add(job, new JobUsage(last.cpuUsec(), last.peakBytes() - cacheBytes));
    }

    void add(Job job, JobUsage usage) {
        JobUsage next = job.attempt.usage.orMore(usage);
        usedCpuUsec += next.cpuUsec() - job.attempt.usage.cpuUsec();
        job.attempt.usage = next;
        job.record = job.record.with(job.record.account().using(next));
    }

    void countEnd(Job.Attempt attempt) {
        recentLoss = recentLoss.and(attempt.usage.cpuUsec(), attempt.ending == AttemptEnd.Ending.EVICTION);
    }

    RecentLoss recentLoss() {
        return recentLoss;
    }

    /** Returns the CPU time that all jobs have been seen to use. */
    long usedCpuUsec() {
        return usedCpuUsec;
    }

    /** Returns what batch holds beyond its requests. A job that has just ended is left out at once. */
    long unrequestedBytes() {
        return table.in(Job.Phase.RUNNING).stream()
                .filter(job -> job.borrows)
                .mapToLong(job -> Math.max(0, job.attempt.memory.bytes() - job.queued.requestBytes()))
                .sum();
    }
}
