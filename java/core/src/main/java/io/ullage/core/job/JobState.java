package io.ullage.core.job;

import io.ullage.core.workload.Labelled;

/** Where a job stands, as {@code jobs} shows it. */
public enum JobState implements Labelled {
    QUEUED,
    RUNNING,
    SUCCEEDED,
    FAILED,
    EVICTED,
    CANCELLED,
    /** It has ended, and no launcher was there to tell how. */
    UNKNOWN;

    public boolean hasEnded() {
        return this != QUEUED && this != RUNNING;
    }
}
