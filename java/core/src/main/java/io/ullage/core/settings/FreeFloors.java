package io.ullage.core.settings;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Reservations.Threshold;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What batch must leave free on a filesystem.
 *
 * @param everywhere null for the default, a tenth of each filesystem and 2Gi at most
 * @param byPath for the filesystem that holds a path
 */
public record FreeFloors(@Nullable Threshold everywhere, Map<String, Threshold> byPath) {
    public static final FreeFloors DEFAULTS = new FreeFloors(null, Map.of());

    private static final long DEFAULT_MAX_BYTES = 2048 * Amounts.MIB;
    private static final long MAX_INODES = 100_000;

    /**
     * An amount for all filesystems is at most half of each, since a small one would otherwise be closed to batch.
     *
     * @param own the filesystem's own floor, if it has one
     */
    public long bytesOf(long totalBytes, @Nullable Threshold own) {
        if (own != null) {
            return amountOf(own, totalBytes);
        }
        return everywhere == null
                ? Math.min(DEFAULT_MAX_BYTES, totalBytes / 10)
                : Math.min(totalBytes / 2, amountOf(everywhere, totalBytes));
    }

    private static long amountOf(Threshold floor, long totalBytes) {
        return floor.amount() + (long) (totalBytes * floor.percent() / 100);
    }

    public static long inodesOf(long totalInodes) {
        return Math.min(MAX_INODES, totalInodes / 10);
    }
}
