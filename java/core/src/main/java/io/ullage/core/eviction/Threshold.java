package io.ullage.core.eviction;

import io.ullage.core.sampling.PeriodGate;
import io.ullage.core.settings.EvictionSettings;

/** Judges one figure by its ring of samples. */
final class Threshold {
    /** @param overHard whether the figure is above its hard bound now, however short a time it has been */
    record Outcome(PressureLevel pressure, boolean overHard, String history) {}

    private final EvictionSettings.Bounds bounds;
    private final MetricRing ring;
    private final PeriodGate gate = new PeriodGate();

    Threshold(EvictionSettings.Bounds bounds) {
        this.bounds = bounds;
        ring = new MetricRing(bounds.samples());
    }

    /**
     * A figure that is unknown counts as calm, so that a ring never stands still on old trouble.
     *
     * @param unit what the bounds are ratios of
     */
    Outcome judge(long value, long unit, long nowMs) {
        long hard = Math.round(bounds.hard() * unit);
        if (gate.isDue(nowMs, bounds.period().toMillis())) {
            ring.push(value, Math.round(bounds.soft() * unit), hard, nowMs);
        }
        boolean isHard = value > hard && isMet(ring.aboveUpper());
        if (!isHard && !isMet(ring.aboveLower())) {
            return new Outcome(PressureLevel.NONE, value > hard, "");
        }
        return new Outcome(
                isHard ? PressureLevel.HARD : PressureLevel.SOFT,
                value > hard,
                ", and was above %d%% in %d of the last %d samples"
                        .formatted(
                                Math.round(100 * (isHard ? bounds.hard() : bounds.soft())),
                                isHard ? ring.aboveUpper() : ring.aboveLower(),
                                bounds.samples()));
    }

    private boolean isMet(int count) {
        return (double) count / bounds.samples() >= bounds.share();
    }
}
