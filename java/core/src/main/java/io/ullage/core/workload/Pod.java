package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A workload as it was asked for. Its names are checked here, once, so that they are safe in any path, unit name or
 * label.
 *
 * @param askedLevel null to let its resources decide, as the kubelet does
 * @param priority among batch work, the lowest goes first
 * @param grace how long it has between SIGTERM and SIGKILL, when there is time
 */
public record Pod(
        String uid,
        String namespace,
        String name,
        @Nullable Level askedLevel,
        int priority,
        Duration grace,
        PodResources resources,
        NetworkOptions network,
        ColocationOptions colocation,
        Origin origin) {
    public static final String DEFAULT_NAMESPACE = "default";

    public static final Duration DEFAULT_GRACE = Duration.ofSeconds(30);
    /** The priority of the class {@code system-cluster-critical}. */
    public static final int CLUSTER_CRITICAL = 2_000_000_000;
    /** The priority of the class {@code system-node-critical}. */
    public static final int NODE_CRITICAL = 2_000_001_000;

    private static final Pattern NAME = Pattern.compile("[a-z0-9](?:[-.a-z0-9]*[a-z0-9])?");

    public Pod {
        requireName("uid", uid, 63);
        requireName("namespace", namespace, 63);
        requireName("name", name, 253);
        if (grace.isNegative()) {
            throw Failure.badInput("the grace period is negative; give zero or more");
        }
        if (resources.borrows() && askedLevel != null && askedLevel != Level.RECLAIMED) {
            throw Failure.badInput("a " + askedLevel.label()
                    + " pod cannot have reclaimed resources; ask for cpu and memory, or make it reclaimed");
        }
        askedLevel = resources.borrows() ? Level.RECLAIMED : askedLevel;
        if (askedLevel == Level.DEDICATED && origin.isOwn() && resources.peak(Container::wholeCpus) == 0) {
            throw Failure.badInput(
                    "a dedicated workload needs a whole number of CPUs; request 1 or more, or make it shared");
        }
    }

    public Pod(
            String uid,
            String namespace,
            String name,
            @Nullable Level askedLevel,
            int priority,
            Duration grace,
            PodResources resources) {
        this(uid, namespace, name, askedLevel, priority, grace, resources, NetworkOptions.NONE, ColocationOptions.NONE);
    }

    public Pod(
            String uid,
            String namespace,
            String name,
            @Nullable Level askedLevel,
            int priority,
            Duration grace,
            PodResources resources,
            NetworkOptions network,
            ColocationOptions colocation) {
        this(uid, namespace, name, askedLevel, priority, grace, resources, network, colocation, Origin.OWN);
    }

    public Pod from(Origin other) {
        return new Pod(uid, namespace, name, askedLevel, priority, grace, resources, network, colocation, other);
    }

    public Pod named(String otherUid, String otherName) {
        return new Pod(
                otherUid, namespace, otherName, askedLevel, priority, grace, resources, network, colocation, origin);
    }

    public Pod withPriority(int other) {
        return new Pod(uid, namespace, name, askedLevel, other, grace, resources, network, colocation, origin);
    }

    public Pod asking(@Nullable Level level, PodResources other) {
        return new Pod(uid, namespace, name, level, priority, grace, other, network, colocation, origin);
    }

    public Pod with(NetworkOptions otherNetwork, ColocationOptions otherColocation) {
        return new Pod(
                uid, namespace, name, askedLevel, priority, grace, resources, otherNetwork, otherColocation, origin);
    }

    public static boolean isName(String name, int maxLength) {
        return name.length() <= maxLength && NAME.matcher(name).matches();
    }

    public static String requireName(String what, String name, int maxLength) {
        if (!isName(name, maxLength)) {
            throw Failure.badInput(
                    "the %s '%s' is not valid; use up to %d small letters, digits, '-' and '.', with a letter or digit at each end"
                            .formatted(what, name, maxLength));
        }
        return name;
    }

    /** {@code namespace/name}, as events and errors call it. */
    public String fullName() {
        return namespace + "/" + name;
    }

    public boolean isBatch() {
        return askedLevel == Level.RECLAIMED;
    }

    /** How many CPUs of its own a container is due, on a node that hands them out. */
    public int exclusiveCpusOf(Container container) {
        boolean due = askedLevel == null ? isGuaranteedByContainer() : askedLevel == Level.DEDICATED;
        return due && !origin.assigned().containsKey(container.name()) ? container.wholeCpus() : 0;
    }

    /** Whether its memory is due to be tied to NUMA nodes, on a node that does that. */
    public boolean bindsMemory() {
        return !isBatch() && (askedLevel == Level.DEDICATED || isGuaranteedByContainer());
    }

    private boolean isGuaranteedByContainer() {
        return !resources.hasPodLevel() && qosClass() == QosClass.GUARANTEED;
    }

    public List<Container> containers() {
        return resources.containers();
    }

    public QosClass qosClass() {
        return resources.qosClass();
    }

    /** The one that a process joins unless another is named: the first that is neither init container nor sidecar. */
    public Container mainContainer() {
        return containers().stream()
                .filter(container -> container.role() == Container.Role.APP)
                .findFirst()
                .orElseThrow();
    }

    public Optional<Container> container(String containerName) {
        return containers().stream()
                .filter(container -> container.name().equals(containerName))
                .findFirst();
    }

    /** Returns the container that a caller's process is to join: the main one, if the name is empty. */
    public Container containerToEnter(String containerName) {
        if (!origin.isOwn()) {
            throw Failure.failed(fullName() + " is another manager's cgroup; start the command through that");
        }
        return containerName.isEmpty()
                ? mainContainer()
                : container(containerName)
                        .orElseThrow(() -> Failure.badInput("%s has no container '%s'; choose from %s"
                                .formatted(
                                        fullName(),
                                        containerName,
                                        containers().stream()
                                                .map(Container::name)
                                                .toList())));
    }
}
