package io.ullage.agent.queue;

import io.ullage.agent.eviction.MemoryContext;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.job.AttemptEnd;
import io.ullage.core.job.JobState;
import io.ullage.core.job.JobUsage;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Release;
import io.ullage.core.workload.Resources;

/** Follows each attempt to its end, settles its account, and decides whether the job is queued again. */
final class EndWorkflow {
    private final JobTable table;
    private final Workloads workloads;
    private final JobMeter meter;
    private final MemoryContext context;

    EndWorkflow(JobTable table, Workloads workloads, JobMeter meter, MemoryContext context) {
        this.table = table;
        this.workloads = workloads;
        this.meter = meter;
        this.context = context;
    }

    /** Notes that Ullage ends the attempt, unless its command has been seen to end first. */
    void markEnding(Job job, AttemptEnd.Ending ending, String why) {
        Job.Attempt attempt = job.attempt;
        boolean overrides = attempt.ending == null ? attempt.exit == null : ending.compareTo(attempt.ending) > 0;
        if (overrides) {
            attempt.ending = ending;
            attempt.why = why;
            if (job.isFromBatch()) {
                int retriesLeft = ending == AttemptEnd.Ending.EVICTION ? job.retriesLeft() : 0;
                job.tell(launcher -> launcher.ending(ending, retriesLeft));
            }
        }
    }

    /** Ends a job for good, whether it waits or runs. */
    void cancel(Job job, AttemptEnd.Ending ending, String why) {
        if (job.phase == Job.Phase.RUNNING || (job.phase == Job.Phase.ENDING && !job.attempt.isRetrying)) {
            markEnding(job, ending, why);
            endWorkload(job);
        } else if (job.phase != Job.Phase.OVER) {
            table.end(job, ending == AttemptEnd.Ending.DEADLINE ? JobState.FAILED : JobState.CANCELLED, why);
            job.tell(launcher -> launcher.exit(job.isFromBatch() ? AttemptEnd.EXIT_ENDED : Launcher.EXIT_REFUSED, why));
        }
    }

    /** Ends the processes of an attempt that is marked as ending. */
    void endWorkload(Job job) {
        Allocation allocation = job.attempt.allocation;
        if (allocation != null && job.attempt.ending != null) {
            context.whenDone(workloads.delete(allocation), unused -> {});
        }
    }

    /** The kernel's kill of a part counts even if the rest has reported success. */
    void markOomKill(Job job, String why) {
        if (job.attempt.ending == null) {
            job.attempt.ending = AttemptEnd.Ending.EVICTION;
            job.attempt.why = why;
            job.attempt.wasOomKilled = true;
        }
    }

    void onRelease(Job job, Release release, boolean oomKillsEndJobs) {
        job.attempt.allocation = null;
        job.attempt.hasKernelPeak = release.usage().peakBytes() > 0;
        meter.takeLast(job, release.usage());
        if (release.oomKilled() && oomKillsEndJobs) {
            markOomKill(job, Eviction.afterOomKill(release.allocation()).reason());
        }
        table.move(job, Job.Phase.ENDING);
        settle(job);
    }

    void onExit(Job job, Report.Exit exit) {
        Job.Attempt attempt = job.attempt;
        attempt.exit = exit;
        attempt.isRetrying = false;
        job.record = job.record.withExitStatus(exit.status());
        if (attempt.allocation != null && attempt.ending == null) {
            attempt.isReleasing = true;
            context.whenDone(workloads.releaseIfEnded(attempt.allocation), unused -> {
                attempt.isReleasing = false;
                settle(job);
            });
        }
        // An evicted job keeps its room until the last of its processes has gone.
        if (attempt.allocation == null || attempt.ending == null) {
            table.move(job, Job.Phase.ENDING);
        }
        settle(job);
    }

    /** The job must not outlive a launcher that was killed. */
    void onLauncherGone(Job job) {
        job.launcher = null;
        job.attempt.hasLostLauncher = true;
        if (job.phase == Job.Phase.RUNNING && !job.isFromBatch()) {
            return;
        }
        if (job.attempt.exit == null || job.attempt.isRetrying) {
            cancel(job, AttemptEnd.Ending.DELETION, "its launcher was ended");
        }
        settle(job);
    }

    /** Acts once both the launcher and the kernel have had their say. */
    void settle(Job job) {
        Job.Attempt attempt = job.attempt;
        boolean awaitsLauncher = job.isFromBatch() && attempt.exit == null && !attempt.hasLostLauncher;
        boolean awaitsRelease = attempt.isReleasing || (attempt.allocation != null && attempt.ending != null);
        if (job.phase != Job.Phase.ENDING || attempt.isRetrying || awaitsLauncher || awaitsRelease) {
            return;
        }
        Report.Exit exit = attempt.exit;
        if (!attempt.isAccounted) {
            account(job);
        }
        if (exit == null) {
            endUnseen(job);
        } else {
            endSeen(job, exit);
        }
    }

    private void account(Job job) {
        Job.Attempt attempt = job.attempt;
        attempt.isAccounted = true;
        if (attempt.exit != null) {
            JobUsage waitedFor = attempt.exit.usage();
            meter.add(job, new JobUsage(waitedFor.cpuUsec(), attempt.hasKernelPeak ? 0 : waitedFor.peakBytes()));
        }
        if (attempt.wasOomKilled && hasReachedOwnLimit(job)) {
            markEnding(job, AttemptEnd.Ending.OWN_LIMIT, "it ran into its own --memory-limit; raise that");
        }
        meter.countEnd(attempt);
        if (attempt.ending != null) {
            table.loseAttempt(job);
        } else if (attempt.exit != null && attempt.exit.status() == 0 && attempt.memory.peakBytes() > 0) {
            table.peaks().learnGrowth(job.record.identity(), attempt.memory);
        }
    }

    private static boolean hasReachedOwnLimit(Job job) {
        long limit = job.request == null ? 0 : job.request.pod().resources().limit(Resources.MEMORY);
        return limit > 0 && job.attempt.usage.peakBytes() > limit * 3 / 4;
    }

    private void endUnseen(Job job) {
        AttemptEnd.Ending ending = job.attempt.ending;
        if (ending == null) {
            table.end(
                    job,
                    JobState.UNKNOWN,
                    job.isFromBatch() ? "it ended while the agent was away" : "its last process ended");
            return;
        }
        JobState state = switch (ending) {
            case EVICTION -> JobState.EVICTED;
            case DELETION -> JobState.CANCELLED;
            case DEADLINE, OWN_LIMIT -> JobState.FAILED;
        };
        table.end(job, state, job.attempt.why);
    }

    private void endSeen(Job job, Report.Exit exit) {
        Job.Attempt attempt = job.attempt;
        int retriesLeft = attempt.hasLostLauncher ? 0 : job.retriesLeft();
        var end = new AttemptEnd(
                exit.status(), attempt.ending, attempt.why, exit.interrupted(), exit.unrewindable(), retriesLeft);
        end.outcome()
                .ifPresentOrElse(
                        outcome -> {
                            table.end(job, outcome.state(), outcome.reason());
                            job.tell(launcher -> launcher.exit(
                                    outcome.launcherStatus(), attempt.ending == null ? null : outcome.reason()));
                        },
                        () -> {
                            attempt.isRetrying = true;
                            job.tell(launcher -> launcher.retry("%s was evicted (%s), and is queued again"
                                    .formatted(job.record.identity().name(), attempt.why)));
                        });
    }
}
