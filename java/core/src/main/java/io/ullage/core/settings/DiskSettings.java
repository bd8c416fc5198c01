package io.ullage.core.settings;

import io.ullage.core.quantity.DiskRate;
import java.util.Map;

/**
 * How disks are lent.
 *
 * @param stallPercent the share of the time that protected work may wait for I/O before batch is capped
 * @param busyPercent the share of its rate that batch then keeps, while that work goes on
 * @param caps what batch never exceeds, by the path of a device or of a file on it
 */
public record DiskSettings(
        boolean guard, int stallPercent, int busyPercent, Map<String, DiskRate> caps, FreeFloors free) {
    public static final DiskSettings DEFAULTS = new DiskSettings(true, 20, 1, Map.of(), FreeFloors.DEFAULTS);
}
