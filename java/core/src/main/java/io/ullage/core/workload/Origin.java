package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What the agent knows of a pod that its manifest does not say.
 *
 * @param cgroup of an adopted workload, below batch's tree
 * @param user the member of the batch group who asked for it; null if it was the agent's own user
 * @param inMembersCgroup whether it is below that member's cgroup. One that an older release started is not
 * @param assigned by container, the CPUs that another owner has given it: a kubelet, Katalyst or a resource claim
 */
public record Origin(
        Kind kind,
        @Nullable String cgroup,
        @Nullable Integer user,
        boolean inMembersCgroup,
        Map<String, IdSet> assigned,
        NumaAssignment numaAssignment,
        Source source) {
    public static final Origin OWN = ownFrom(Source.REQUEST);
    public static final Origin KUBELET = ofKubelet(Map.of(), NumaAssignment.NONE);

    /** Who makes and removes its cgroups. */
    public enum Kind {
        OWN,
        ADOPTED,
        KUBELET
    }

    /** Where its record came from. */
    public enum Source implements Labelled {
        REQUEST,
        /** A kubelet's or Katalyst's state files, which give no name. It stands in until the manifest is applied. */
        IMPORT,
        /** What was found running after its record had been lost, which is a guess. */
        RECOVERY
    }

    public Origin {
        assigned = Map.copyOf(assigned);
        // It can come from an imported file, and the processes there can be killed.
        if (cgroup != null && Stream.of("//", "/./", "/../", "\0").anyMatch(("/" + cgroup + "/")::contains)) {
            throw Failure.badInput("'" + cgroup + "' is not a cgroup below batch's tree");
        }
    }

    public static Origin ownFrom(Source source) {
        return new Origin(Kind.OWN, null, null, false, Map.of(), NumaAssignment.NONE, source);
    }

    public static Origin adopted(String cgroup) {
        return new Origin(Kind.ADOPTED, cgroup, null, false, Map.of(), NumaAssignment.NONE, Source.REQUEST);
    }

    public static Origin ofUser(int user) {
        return new Origin(Kind.OWN, null, user, true, Map.of(), NumaAssignment.NONE, Source.REQUEST);
    }

    /** Returns the member below whose cgroup it is, if there is one. */
    public Optional<Integer> member() {
        return Optional.ofNullable(user).filter(any -> inMembersCgroup);
    }

    public static Origin ofKubelet(Map<String, IdSet> assigned, NumaAssignment numaAssignment) {
        return new Origin(Kind.KUBELET, null, null, false, assigned, numaAssignment, Source.REQUEST);
    }

    public boolean isOwn() {
        return kind == Kind.OWN;
    }

    public IdSet assignedCpus() {
        return assigned.isEmpty() ? IdSet.EMPTY : IdSet.unionOf(assigned.values().stream());
    }
}
