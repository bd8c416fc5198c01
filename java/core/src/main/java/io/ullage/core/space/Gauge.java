package io.ullage.core.space;

import io.ullage.core.quantity.Amounts;

/**
 * One thing that a filesystem can run out of.
 *
 * @param inMemory whether it is a tmpfs, whose writes the kernel does not count as a disk's
 */
public record Gauge(String mountPoint, long device, boolean inMemory, Unit unit) {
    /** Bytes, or inodes. */
    public enum Unit {
        BYTES(4e9),
        INODES(200e3);

        /** Beyond what jobs can take in a second. */
        final double fastestPerSecond;

        Unit(double fastestPerSecond) {
            this.fastestPerSecond = fastestPerSecond;
        }
    }

    String print(long amount) {
        return unit == Unit.BYTES ? Amounts.bytes(amount) : Amounts.count(amount, "inode");
    }
}
