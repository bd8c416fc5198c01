package io.ullage.core.memory;

/**
 * How an amount of memory has been changing.
 *
 * @param bytesPerSecond over the last fifth of a second or so
 * @param grownBytes over the last five seconds or so
 */
public record GrowthTrend(double bytesPerSecond, double grownBytes) {
    public static final GrowthTrend FLAT = new GrowthTrend(0, 0);
    private static final double RATE_SECONDS = 0.2;
    private static final double SPAN_SECONDS = 5;

    public GrowthTrend next(long changeBytes, long elapsedNs) {
        if (elapsedNs <= 0) {
            return this;
        }
        double seconds = elapsedNs / 1e9;
        return new GrowthTrend(
                bytesPerSecond + (1 - Math.exp(-seconds / RATE_SECONDS)) * (changeBytes / seconds - bytesPerSecond),
                Math.max(0, grownBytes * Math.exp(-seconds / SPAN_SECONDS) + changeBytes));
    }

    /** Growth that is still going on is expected to go as far again. */
    public long expectedBytes() {
        return Math.min((long) grownBytes, bytesWithin(SPAN_SECONDS));
    }

    public long bytesWithin(double seconds) {
        return (long) Math.max(0, bytesPerSecond * seconds);
    }
}
