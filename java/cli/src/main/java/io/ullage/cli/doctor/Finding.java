package io.ullage.cli.doctor;

import com.fasterxml.jackson.annotation.JsonValue;
import io.ullage.core.failure.Failure;
import java.util.Locale;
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
        ABSENT;

        @JsonValue
        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    static Finding working(String feature, String effect) {
        return new Finding(feature, Status.WORKING, effect, null);
    }

    Finding absentUnless(boolean condition, String loss, String remedy) {
        return onlyIf(condition, Status.ABSENT, loss, remedy);
    }

    Finding degradedUnless(boolean condition, String loss, String remedy) {
        return onlyIf(condition, Status.DEGRADED, loss, remedy);
    }

    /** This finding if the condition holds, and otherwise what is lost and how to get it. */
    private Finding onlyIf(boolean condition, Status otherwise, String loss, String remedy) {
        return condition || status != Status.WORKING ? this : new Finding(feature, otherwise, loss, remedy);
    }

    /** This finding, unless the probe fails. Its message is then the fix. */
    Finding unless(Runnable probe, Status otherwise, String loss) {
        try {
            if (status == Status.WORKING) {
                probe.run();
            }
            return this;
        } catch (Failure e) {
            return new Finding(feature, otherwise, loss, e.getMessage());
        }
    }
}
