package io.ullage.core.workload;

import io.ullage.core.topology.IdSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * An admitted pod.
 *
 * @param process the process that it was admitted for, if any. Such a pod is released when its last process ends
 * @param generation tells it from an earlier or later workload with the same uid. It is not stored, and so is zero for
 *     a workload that an earlier agent admitted
 */
public record Allocation(Pod pod, Grant grant, @Nullable ProcessId process, long generation) {
    public Allocation(Pod pod, Grant grant, @Nullable ProcessId process) {
        this(pod, grant, process, 0);
    }

    public String uid() {
        return pod.uid();
    }

    public boolean isBatch() {
        return pod.isBatch();
    }

    public Level level() {
        Level asked = pod.askedLevel();
        return asked != null ? asked : exclusiveCpus().isEmpty() ? Level.SHARED : Level.DEDICATED;
    }

    /** Those that it was granted here, and those that another owner gave it. */
    public IdSet exclusiveCpus() {
        return grant.cpus().union(pod.origin().assignedCpus());
    }

    /** Empty if the container runs on a pool. */
    public IdSet ownCpus(Container container) {
        return pod.origin()
                .assigned()
                .getOrDefault(container.name(), grant.of(container).cpus());
    }

    public boolean holdsAnything() {
        return !grant.shares().isEmpty() || !pod.origin().assigned().isEmpty();
    }

    public Allocation with(Grant other) {
        return new Allocation(pod, other, process, generation);
    }

    public Allocation inGeneration(long other) {
        return new Allocation(pod, grant, process, other);
    }

    public boolean holdsTheSameAs(Allocation other) {
        return pod.equals(other.pod) && grant.shares().equals(other.grant.shares());
    }

    /** Its level and what it holds, for the decision log. */
    public String describe() {
        List<String> parts = new ArrayList<>(
                List.of("as " + level().label() + (process == null ? "" : ", with pid " + process.pid())));
        grant.shares().forEach((container, share) -> parts.add(container + " has " + share.describe()));
        new TreeMap<>(pod.origin().assigned())
                .forEach((container, cpus) -> parts.add(container + " was given CPUs " + cpus));
        Optional.ofNullable(pod.origin().cgroup()).ifPresent(cgroup -> parts.add("adopted from the cgroup " + cgroup));
        Optional.ofNullable(grant.caveat()).ifPresent(parts::add);
        return String.join("; ", parts);
    }
}
