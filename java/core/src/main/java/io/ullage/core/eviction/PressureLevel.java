package io.ullage.core.eviction;

import java.util.Locale;

/** Soft pressure is a condition of the node. Hard pressure takes victims too. */
public enum PressureLevel {
    NONE,
    SOFT,
    HARD;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
