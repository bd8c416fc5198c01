package io.ullage.core.queue;

/** A job that runs, or has been told to start. */
public record StartedJob(QueuedJob job, MemoryTrace memory) {
    long ageNs(long nowNs) {
        return nowNs - memory.startedNs();
    }
}
