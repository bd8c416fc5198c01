package io.ullage.core.settings;

import io.ullage.core.quantity.DiskRate;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How disks are lent.
 *
 * @param stallPercent the share of the time that protected work may wait for I/O before batch is capped
 * @param busyPercent the share of its rate that batch then keeps, while that work goes on. If it is not set, the cap is
 *     found by feedback
 * @param caps what batch never exceeds, by the path of a device or of a file on it
 */
public record DiskSettings(
        boolean guard, int stallPercent, @Nullable Integer busyPercent, Map<String, DiskRate> caps, FreeFloors free) {
    public static final DiskSettings DEFAULTS = new DiskSettings(true, 20, null, Map.of(), FreeFloors.DEFAULTS);

    /** With no better knowledge it is a hundredth, since about that share of requests then lands behind batch's. */
    public double busyShare() {
        return (busyPercent == null ? 1 : busyPercent) / 100.0;
    }
}
