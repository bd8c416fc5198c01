package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import java.util.Locale;

/** How a workload is treated. Whatever is not {@link #RECLAIMED} is protected. */
public enum Level {
    DEDICATED,
    SHARED,
    RECLAIMED,
    SYSTEM;

    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }

    public static Level labelled(String label) {
        for (Level level : values()) {
            if (level.label().equals(label)) {
                return level;
            }
        }
        throw Failure.badInput("there is no level '" + label + "'; choose dedicated, shared, reclaimed or system");
    }
}
