package io.ullage.core.lending;

/** What one window showed of a service's latency. */
public sealed interface LatencyFigure {
    /** When the window ended. It tells a new figure from the last. */
    long atNs();

    /**
     * @param latencyNs at the objective's percentile
     * @param missedShare of the requests, those that took longer than the bound
     */
    record Measured(long atNs, long latencyNs, double missedShare) implements LatencyFigure {}

    record Unknown(long atNs, String cause) implements LatencyFigure {}
}
