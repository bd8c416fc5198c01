package io.ullage.linux.backend;

import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.sampling.SampleFiles;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Reads all batch work, or all services, and changes nothing. Any thread may call it. */
public interface LevelProbe {
    /** Returns the cgroups that hold all batch work and nothing else. */
    default List<Cgroup> batchCgroups() {
        return List.of();
    }

    /**
     * Empty without PSI for cgroups.
     *
     * @param capacityLimited whether only Ullage's own workloads count
     */
    default Optional<ProtectedSet> protectedSet(boolean capacityLimited) {
        return Optional.empty();
    }

    /** Returns every file that can be sampled of a level. */
    default SampleFiles sources(Level level) {
        return useOf(level);
    }

    /** Returns the few files that give a level's CPU time and memory. */
    SampleFiles useOf(Level level);

    Set<Integer> pidsOf(Level level);

    /** Returns the cgroup in which a kubelet keeps all its pods, and which it limits. */
    default Optional<Cgroup> podTree() {
        return Optional.empty();
    }
}
