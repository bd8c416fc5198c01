package io.ullage.core.workload;

import io.ullage.core.failure.Failure;

/** How a workload is treated. Whatever is not {@link #RECLAIMED} is protected. */
public enum Level implements Labelled {
    DEDICATED,
    SHARED,
    RECLAIMED,
    SYSTEM;

    public static Level labelled(String label) {
        for (Level level : values()) {
            if (level.label().equals(label)) {
                return level;
            }
        }
        throw Failure.badInput("there is no level '" + label + "'; choose dedicated, shared, reclaimed or system");
    }
}
