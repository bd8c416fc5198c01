package io.ullage.core.sampling;

import java.util.Collection;
import java.util.Optional;

/** The middle of some measurements. */
public final class Medians {
    private Medians() {}

    /** Of an even number, the upper of the middle two: always a value that was measured. */
    public static <T extends Comparable<T>> Optional<T> of(Collection<T> values) {
        return values.stream().sorted().skip(values.size() / 2).findFirst();
    }
}
