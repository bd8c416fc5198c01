package io.ullage.core.quantity;

import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Traffic on a disk, or a cap on it, for each second. */
public record DiskRate(long bytes, long operations) {
    public static final DiskRate UNLIMITED = new DiskRate(Long.MAX_VALUE, Long.MAX_VALUE);
    public static final DiskRate NONE = new DiskRate(0, 0);

    public DiskRate plus(DiskRate other) {
        return new DiskRate(bytes + other.bytes, operations + other.operations);
    }

    public DiskRate atMost(DiskRate other) {
        return new DiskRate(Math.min(bytes, other.bytes), Math.min(operations, other.operations));
    }

    public DiskRate atLeast(DiskRate other) {
        return new DiskRate(Math.max(bytes, other.bytes), Math.max(operations, other.operations));
    }

    public boolean isWithin(DiskRate other) {
        return bytes <= other.bytes && operations <= other.operations;
    }

    /** What is unlimited stays so, and nothing falls to zero, which the kernel takes for no cap. */
    public DiskRate times(double factor) {
        return new DiskRate(scaled(bytes, factor), scaled(operations, factor));
    }

    private static long scaled(long amount, double factor) {
        return amount == Long.MAX_VALUE ? amount : Math.max(2, (long) ((double) amount * factor));
    }

    public String describe() {
        return Stream.of(
                        bytes == Long.MAX_VALUE ? "" : Amounts.bytes(bytes),
                        operations == Long.MAX_VALUE ? "" : operations + " operations")
                .filter(part -> !part.isEmpty())
                .collect(Collectors.joining(" and ", "", " a second"));
    }
}
