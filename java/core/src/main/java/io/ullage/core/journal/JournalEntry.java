package io.ullage.core.journal;

import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ProcessId;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One entry of the undo journal, written before the change that it describes. */
public sealed interface JournalEntry {
    /**
     * Where batch is confined.
     *
     * @param cgroupRoot the {@code --cgroup-root} that led here
     * @param parentCgroup by controller, the directory that the trees stand in. Empty on the process back end
     * @param kubeletDir the directory of the kubelet whose pods these are; null if the trees are Ullage's own
     */
    record CgroupLocation(
            BackendKind backend,
            String cgroupRoot,
            String treeName,
            boolean viaSystemd,
            Map<String, String> parentCgroup,
            @Nullable String kubeletDir)
            implements JournalEntry {
        public CgroupLocation(
                BackendKind backend,
                String cgroupRoot,
                String treeName,
                boolean viaSystemd,
                Map<String, String> parentCgroup) {
            this(backend, cgroupRoot, treeName, viaSystemd, parentCgroup, null);
        }
    }

    /**
     * A kubelet's pod whose containers may have been given cpusets.
     *
     * @param earlier by path, what the files of its own cgroup held, if it has been confined as batch
     */
    record PodChanged(String uid, Map<String, String> earlier) implements JournalEntry {}

    /** A v2 controller that was off in the parent cgroup's {@code cgroup.subtree_control}. */
    record ControllerEnabled(String controller) implements JournalEntry {}

    /** A file of a cgroup that is someone else's, and what it held. */
    record FileWritten(String path, String earlier) implements JournalEntry {}

    /**
     * A NIC that had the kernel's own qdisc, and has Ullage's, with an nftables table of its name.
     *
     * @param namespaceFile null for the agent's own network namespace
     */
    record NicShaped(String nic, @Nullable String namespaceFile) implements JournalEntry {}

    /** The sets of CPUs that services are given, where that is done by setting their affinity. */
    record AffinitiesGiven(List<IdSet> cpus) implements JournalEntry {}

    /**
     * A process that was moved into a workload, as it was before. Its descendants go back to the same state.
     *
     * @param threads by id, those that differed from the first
     */
    record ProcessAdopted(
            String uid,
            ProcessId process,
            List<String> cgroups,
            Priorities priorities,
            Map<Integer, Priorities> threads)
            implements JournalEntry {
        public ProcessAdopted(String uid, ProcessId process, List<String> cgroups, Priorities priorities) {
            this(uid, process, cgroups, priorities, Map.of());
        }

        public Priorities ofThread(int tid) {
            return threads.getOrDefault(tid, priorities);
        }
    }
}
