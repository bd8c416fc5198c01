package io.ullage.core.cgroup;

import io.ullage.core.workload.Container;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.QosClass;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The layout of Ullage's two trees. Priorities act only among siblings, so batch stands beside the services. */
public record CgroupHierarchy(String name) {
    private static final String POD_PREFIX = "pod";
    private static final Pattern MEMBER = Pattern.compile("(?:.*-)?member[-_](\\d{1,10})(?:\\.slice)?");

    public CgroupName services() {
        return CgroupName.PARENT_CGROUP.child(name);
    }

    public CgroupName batch() {
        return CgroupName.PARENT_CGROUP.child(name + "-reclaimed");
    }

    public CgroupName parentOf(QosClass qosClass) {
        return switch (qosClass) {
            case GUARANTEED -> services();
            case BURSTABLE -> services().child("burstable");
            case BEST_EFFORT -> services().child("besteffort");
        };
    }

    /** The cgroups whose children are pods, but for the members'. */
    public List<CgroupName> podParents() {
        return Stream.concat(
                        Stream.of(batch()), Arrays.stream(QosClass.values()).map(this::parentOf))
                .toList();
    }

    public CgroupName of(Pod pod) {
        return pod.isBatch()
                ? podIn(pod.origin().member().map(this::ofMember).orElse(batch()), pod.uid())
                : of(pod.qosClass(), pod.uid());
    }

    /** Returns the cgroup that holds the jobs of one member of the batch group, and has that member's limits. */
    public CgroupName ofMember(int user) {
        return batch().child("member-" + Integer.toUnsignedString(user));
    }

    /** Returns the member whose cgroup a directory in batch's tree is, under either driver. */
    public static Optional<Integer> memberOf(String directory) {
        return Optional.of(MEMBER.matcher(directory)).filter(Matcher::matches).map(name ->
                (int) Long.parseLong(name.group(1)));
    }

    /** Returns the member whose cgroup this is, if it is one's. */
    public Optional<Integer> memberOf(CgroupName name) {
        return name.components().size() > 1 && name.parent().equals(batch()) ? memberOf(name.last()) : Optional.empty();
    }

    public CgroupName of(QosClass qosClass, String uid) {
        return podIn(parentOf(qosClass), uid);
    }

    /** Tools that know the kubelet's layout take a name with the prefix twice for no pod's. No uid has a capital. */
    private static CgroupName podIn(CgroupName parent, String uid) {
        return parent.child(POD_PREFIX + uid.replace(POD_PREFIX, "Pod"));
    }

    /** The uid of the pod whose cgroup this is, if it is one's. */
    public Optional<String> podUid(CgroupName name) {
        return !name.components().isEmpty()
                        && name.last().lastIndexOf(POD_PREFIX) == 0
                        && (podParents().contains(name.parent())
                                || memberOf(name.parent()).isPresent())
                ? Optional.of(name.last().substring(POD_PREFIX.length()).replace("Pod", POD_PREFIX))
                : Optional.empty();
    }

    /** The prefix keeps a container from being named like one of the kernel's files, such as {@code tasks}. */
    public CgroupName of(Pod pod, Container container) {
        return of(pod).child("ctr-" + container.name());
    }
}
