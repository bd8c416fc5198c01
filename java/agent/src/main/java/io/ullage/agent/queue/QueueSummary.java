package io.ullage.agent.queue;

import io.ullage.core.job.JobTotals;
import java.time.Duration;

/**
 * The queue at one moment, for any thread to read.
 *
 * @param longestWait of the jobs that wait now, and since each last ran
 */
public record QueueSummary(int queued, int running, Duration longestWait, JobTotals totals) {
    static final QueueSummary EMPTY = new QueueSummary(0, 0, Duration.ZERO, JobTotals.NONE);
}
