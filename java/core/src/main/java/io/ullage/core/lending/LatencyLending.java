package io.ullage.core.lending;

import io.ullage.core.settings.LatencyObjective;
import org.jspecify.annotations.Nullable;

/**
 * Decides, once a window, how much CPU a service's objective leaves batch. While the bound is missed, batch is halved
 * for as long as that helps. Steps that did not help are undone, and what is kept is tried again now and then.
 */
public record LatencyLending(LatencyObjective objective, long capacityMillicores) {
    public static final long UNCUT = Long.MAX_VALUE;

    /** One step can be lost in the noise, so a second is taken before both are undone. */
    private static final int TRIES = 2;

    /** A step has helped if it took a fifth off the latency, or off the share of requests that miss. */
    private static final double HELPED = 0.8;

    private static final int RETRY_WINDOWS = 30;
    private static final int LEAST_PATIENCE = 3;
    private static final int GREATEST_PATIENCE = 48;

    /** The last cut that is known to have helped, and the figure under it. */
    public record Baseline(long millicores, LatencyFigure.Measured figure, int failedSteps) {}

    /**
     * The cut, and what the next decision needs to remember.
     *
     * @param baseline null unless steps are being tried
     * @param restWindows how many more missed windows pass before steps are tried again
     * @param patience how many windows running must meet the bound before batch gets a step back
     */
    public record Cut(long millicores, @Nullable Baseline baseline, int restWindows, int metWindows, int patience) {
        public static final Cut NONE = new Cut(UNCUT, null, 0, 0, LEAST_PATIENCE);
    }

    public Cut next(Cut cut, LatencyFigure figure, long batchMillicores) {
        if (!(figure instanceof LatencyFigure.Measured measured)) {
            // A service that is down or idle must not hold batch for ever.
            return new Cut(times(cut.millicores(), 2), null, 0, 0, LEAST_PATIENCE);
        }
        if (!isMissed(measured)) {
            return onMet(cut);
        }
        if (cut.restWindows() > 0) {
            long millicores = cut.restWindows() == 1 ? times(cut.millicores(), 4) : cut.millicores();
            return new Cut(millicores, null, cut.restWindows() - 1, 0, cut.patience());
        }
        return cut.baseline() == null ? begin(cut, measured, batchMillicores) : judge(cut, cut.baseline(), measured);
    }

    public boolean isMissed(LatencyFigure.Measured figure) {
        return figure.latencyNs() > objective.bound().toNanos();
    }

    private Cut onMet(Cut cut) {
        if (cut.metWindows() + 1 < cut.patience()) {
            return new Cut(
                    cut.millicores(), null, Math.max(0, cut.restWindows() - 1), cut.metWindows() + 1, cut.patience());
        }
        return new Cut(times(cut.millicores(), 1.5), null, 0, 0, Math.max(LEAST_PATIENCE, cut.patience() / 2));
    }

    private Cut begin(Cut cut, LatencyFigure.Measured figure, long batchMillicores) {
        long used = Math.min(cut.millicores(), batchMillicores);
        if (used <= objective.floorMillicores()) {
            // There is nothing to cut. A floor that batch is held at still has to prove itself again.
            return new Cut(cut.millicores(), null, cut.millicores() == UNCUT ? 0 : RETRY_WINDOWS, 0, cut.patience());
        }
        // A miss under a cut means that the last step back was too much, so the next one waits longer.
        int patience = cut.millicores() == UNCUT ? cut.patience() : Math.min(GREATEST_PATIENCE, 4 * cut.patience());
        return new Cut(halved(used), new Baseline(cut.millicores(), figure, 0), 0, 0, patience);
    }

    private Cut judge(Cut cut, Baseline before, LatencyFigure.Measured figure) {
        boolean helped = figure.latencyNs() <= HELPED * before.figure().latencyNs()
                || figure.missedShare() < HELPED * before.figure().missedShare();
        Baseline baseline = helped
                ? new Baseline(cut.millicores(), figure, 0)
                : new Baseline(before.millicores(), before.figure(), before.failedSteps() + 1);
        return baseline.failedSteps() >= TRIES || cut.millicores() <= objective.floorMillicores()
                ? new Cut(baseline.millicores(), null, RETRY_WINDOWS, 0, cut.patience())
                : new Cut(halved(cut.millicores()), baseline, 0, 0, cut.patience());
    }

    private long halved(long millicores) {
        return Math.max(objective.floorMillicores(), millicores / 2);
    }

    private long times(long millicores, double factor) {
        return millicores * factor >= capacityMillicores ? UNCUT : (long) (millicores * factor);
    }
}
