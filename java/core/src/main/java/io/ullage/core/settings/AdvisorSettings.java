package io.ullage.core.settings;

import io.ullage.core.quantity.Amounts;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How pools are sized and headroom is worked out.
 *
 * @param loadAverage the time constant with which load is smoothed; zero takes each sample as it is
 * @param recovery how long headroom takes to rise from nothing to everything
 * @param marginMillicores null to scale it with capacity
 * @param reclaimReserveCpus what batch keeps when services want everything, unless it overlaps them wholly
 */
public record AdvisorSettings(
        Duration period,
        Duration rampUp,
        Duration loadAverage,
        Duration recovery,
        Overlap overlap,
        boolean feedback,
        boolean isolation,
        @Nullable Long marginMillicores,
        int reclaimReserveCpus,
        Regulation regulation,
        Memory memory) {
    public static final AdvisorSettings DEFAULTS = new AdvisorSettings(
            Duration.ofSeconds(1),
            Duration.ofSeconds(10),
            Duration.ZERO,
            Duration.ofSeconds(10),
            Overlap.WHOLE,
            false,
            false,
            null,
            1,
            new Regulation(1, 1, Integer.MAX_VALUE, Integer.MAX_VALUE, Duration.ofSeconds(10), 500),
            new Memory(0, false, 0, true, false, false));

    public static final AdvisorSettings KATALYST = new AdvisorSettings(
            Duration.ofSeconds(5),
            Duration.ofSeconds(30),
            Duration.ofMinutes(1),
            Duration.ofMinutes(2),
            Overlap.NONE,
            false,
            false,
            4000L,
            4,
            new Regulation(4, 2, 10, 2, Duration.ofSeconds(30), 0),
            new Memory(5120 * Amounts.MIB, true, 4096 * Amounts.MIB, false, false, false));

    /** How much of the share pools batch may run on. */
    public enum Overlap {
        WHOLE,
        SPARE,
        NONE
    }

    /**
     * How a pool's requirement may move, in CPUs.
     *
     * @param calm how long after a change it may not fall
     * @param slackMillicores how far demand must be below a size for it to fall to that
     */
    public record Regulation(int least, int multiple, int maxRise, int maxFall, Duration calm, long slackMillicores) {}

    /** @param watermarkBytes the least free memory that a NUMA node should have */
    public record Memory(
            long marginBytes,
            boolean countCache,
            long watermarkBytes,
            boolean reapCache,
            boolean bindBatch,
            boolean offload) {}

    public long cpuMargin(long capacityMillicores) {
        return marginMillicores == null ? capacityMillicores / 20 : marginMillicores;
    }
}
