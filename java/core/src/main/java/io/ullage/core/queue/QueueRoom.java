package io.ullage.core.queue;

/**
 * What there is for batch, or for the services, with what they have already.
 *
 * @param overbookableBytes what is lent at this moment; zero while evictions have lately cost too much
 * @param cpuSlots how many jobs with no CPU request may run for now
 * @param cpus how many CPUs there are to borrow
 */
public record QueueRoom(long millicores, long bytes, long overbookableBytes, int cpus, int cpuSlots) {
    /** Returns what a job of unknown size is taken to need. */
    long fairShareBytes() {
        return bytes / Math.max(2, cpus);
    }
}
