package io.ullage.formats.manifest;

import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * What Ullage has against one object that an API server would accept. The first objection refuses the object's pods,
 * and the file stays good.
 */
final class Objections {
    private final List<String> warnings = new ArrayList<>();
    private @Nullable Refusal first;

    /** The step's result, or empty if it failed, which is then an objection. */
    <T> Optional<T> attempt(Supplier<T> step) {
        try {
            return Optional.of(step.get());
        } catch (Failure e) {
            add(e);
            return Optional.empty();
        }
    }

    void add(Failure failure) {
        add(new Refusal(Refusal.INVALID, Failure.describe(failure)));
    }

    void add(Refusal refusal) {
        if (first == null) {
            first = refusal;
        }
    }

    /** For a likely slip that does not keep the pod from running. */
    void warn(Failure slip) {
        warnings.add(Failure.describe(slip));
    }

    Optional<Refusal> refusal() {
        return Optional.ofNullable(first);
    }

    Optional<String> firstWarning() {
        return warnings.stream().findFirst();
    }
}
