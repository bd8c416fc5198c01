package io.ullage.core.workload;

import java.util.Locale;

/** A constant that people and stored files know by its name in small letters. */
public interface Labelled {
    String name();

    default String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
