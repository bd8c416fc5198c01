package io.ullage.core.lending;

import java.util.concurrent.TimeUnit;

/**
 * Tells stalls that last from those that the kernel's weights end by themselves. A brief one is over before a quota can
 * bite, and each change of quota gives batch a fresh turn, so squeezing for those only lengthens the service's tail.
 * Where they have been the rule, a stall has to last before it counts.
 *
 * @param length the readings with a stall in the present run; 0 before the first
 * @param briefRuns how many have lately been brief, less some for each that lasted
 */
public record StallRuns(int length, long lastNs, int briefRuns) {
    public static final StallRuns NONE = new StallRuns(0, 0, 0);

    private static final int LASTING = 4;
    private static final int DOUBTFUL_FROM = 3;
    private static final int MOST_REMEMBERED = 3 * DOUBTFUL_FROM;
    private static final long MEMORY_NS = TimeUnit.SECONDS.toNanos(30);

    /** Takes a reading that has a stall. One that comes later than {@code gapNs} begins a new run. */
    public StallRuns withStall(long nowNs, long gapNs) {
        if (length == 0 || nowNs - lastNs > MEMORY_NS) {
            return new StallRuns(1, nowNs, 0);
        }
        if (nowNs - lastNs <= gapNs) {
            return new StallRuns(Math.min(LASTING, length + 1), nowNs, briefRuns);
        }
        int brief = length < LASTING ? briefRuns + 1 : briefRuns - DOUBTFUL_FROM;
        return new StallRuns(1, nowNs, Math.max(0, Math.min(MOST_REMEMBERED, brief)));
    }

    public boolean callsForSqueeze() {
        return briefRuns < DOUBTFUL_FROM || length >= LASTING;
    }
}
