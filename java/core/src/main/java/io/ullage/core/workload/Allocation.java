package io.ullage.core.workload;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * An admitted pod.
 *
 * @param process the process that it was admitted for, if any. Such a pod is released when its last process ends
 */
public record Allocation(Pod pod, Grant grant, @Nullable ProcessId process) {
    public String uid() {
        return pod.uid();
    }

    public boolean isBatch() {
        return pod.isBatch();
    }

    public Level level() {
        Level asked = pod.askedLevel();
        return asked != null ? asked : grant.cpus().isEmpty() ? Level.SHARED : Level.DEDICATED;
    }

    public Allocation with(Grant other) {
        return new Allocation(pod, other, process);
    }

    /** A pod that is deleted and applied again is equal to what it was, and yet another. */
    @SuppressWarnings("ReferenceEquality")
    public boolean isSameLifeAs(Allocation other) {
        return this == other;
    }

    public boolean holdsTheSameAs(Allocation other) {
        return pod.equals(other.pod) && grant.shares().equals(other.grant.shares());
    }

    /** Its level and what it holds, for the decision log. */
    public String describe() {
        List<String> parts = new ArrayList<>(
                List.of("as " + level().label() + (process == null ? "" : ", with pid " + process.pid())));
        grant.shares().forEach((container, share) -> parts.add(container + " has " + share.describe()));
        Optional.ofNullable(grant.caveat()).ifPresent(parts::add);
        return String.join("; ", parts);
    }
}
