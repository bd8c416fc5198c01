package io.ullage.cli.doctor;

import org.jspecify.annotations.Nullable;

/** The state of one feature. */
public record Finding(
        String feature,
        Status status,
        String effect,
        @Nullable String fix) {
    public enum Status {
        WORKING,
        DEGRADED,
        ABSENT
    }

    static Finding working(String feature, String effect) {
        return new Finding(feature, Status.WORKING, effect, null);
    }

    /** This finding if the condition holds, and otherwise what is lost and how to get it. */
    Finding onlyIf(boolean condition, Status otherwise, String loss, String remedy) {
        return condition || status != Status.WORKING ? this : new Finding(feature, otherwise, loss, remedy);
    }
}
