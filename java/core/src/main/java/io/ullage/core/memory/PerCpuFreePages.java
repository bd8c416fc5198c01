package io.ullage.core.memory;

import io.ullage.core.sampling.Field;

/**
 * Since Linux 6.7 each CPU keeps hundreds of MiB of freshly freed pages for itself, for some seconds, and the machine's
 * figures count them neither as free nor as available. A job's memory would seem to be held after its end. This follows
 * the pages that have left every list without becoming free. For one thread.
 */
public final class PerCpuFreePages {
    /** The kernel gives them back more than twice as fast. */
    private static final double DECAY_NS = 20e9;

    private long listedThen = Field.UNKNOWN;
    private long unlistedThen;
    private long hidden;
    private double ceiling;

    /** @param listedBytes the pages on the machine's lists, and its reclaimable slab */
    public MemoryAccount discount(MemoryAccount machine, long listedBytes, long elapsedNs) {
        long unlisted = machine.usage() - listedBytes;
        if (listedThen != Field.UNKNOWN) {
            long change = Math.min(unlisted - unlistedThen, Math.max(0, listedThen - listedBytes));
            ceiling = ceiling * Math.exp(-elapsedNs / DECAY_NS) + Math.max(0, change);
            hidden = Math.max(0, Math.min(hidden + change, (long) ceiling));
        }
        listedThen = listedBytes;
        unlistedThen = unlisted;
        return machine.withHeld(Math.max(0, machine.held() - hidden));
    }
}
