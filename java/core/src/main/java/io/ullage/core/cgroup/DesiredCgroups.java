package io.ullage.core.cgroup;

import io.ullage.core.lending.Capacity;
import io.ullage.core.node.Node;
import io.ullage.core.settings.CgroupSettings;
import io.ullage.core.settings.Reservations;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What every cgroup should hold, given the node and the little that depends on the other pods.
 *
 * @param exclusive the CPUs that are some container's own
 */
public record DesiredCgroups(Node node, IdSet exclusive, ClassRequests classes, PoolAssignment pools) {
    /** The kubelet's number. Admission already keeps the pods' sum within what the machine has. */
    private static final long UNBOUNDED_HUGE_PAGES = 1L << 62;

    /** Never empty, even between a CPU's going and the repair that follows. */
    public IdSet sharedPool() {
        IdSet pool = node.sharedPool(exclusive);
        return pool.isEmpty() ? node.cpus().all() : pool;
    }

    public DesiredCgroups withoutPools() {
        return new DesiredCgroups(node, exclusive, classes, PoolAssignment.NONE);
    }

    /** What batch may borrow now. */
    public Capacity lendable() {
        Capacity spare = spare();
        IdSet left = spare.cpus().minus(pools.withheld());
        return left.isEmpty() ? spare.atFloor() : spare.on(left);
    }

    /** The most that it ever may. It keeps off the SMT siblings of exclusive CPUs too, unless nothing else is left. */
    public Capacity spare() {
        IdSet clear = exclusive.isEmpty()
                ? sharedPool()
                : sharedPool().minus(node.cpus().withSiblings(exclusive));
        return node.usable().on(clear.isEmpty() ? sharedPool() : clear);
    }

    /** For batch, what it may use when it is not squeezed. */
    public IdSet cpusOf(Allocation allocation, Container container) {
        IdSet own = allocation.ownCpus(container).intersect(node.cpus().all());
        if (!own.isEmpty()) {
            return own;
        }
        if (allocation.isBatch()) {
            return lendable().cpus();
        }
        if (allocation.level() == Level.SYSTEM && !node.reservedCpus().isEmpty()) {
            return node.reservedCpus();
        }
        // Advice can be older than the last change to the shared CPUs.
        IdSet shared = sharedPool();
        IdSet advised = pools.cpusByUid().getOrDefault(allocation.uid(), shared).intersect(shared);
        return advised.isEmpty() ? shared : advised;
    }

    public IdSet memsOf(Allocation allocation, Container container) {
        IdSet own = allocation.grant().of(container).memoryNodes().intersect(node.memoryNodes());
        return own.isEmpty() ? node.memoryNodes() : own;
    }

    public CgroupValues of(Allocation allocation) {
        PodResources demand = allocation.pod().resources().asBorrowed();
        boolean pinned = !allocation.grant().cpus().isEmpty();
        return PodValues.of(demand, PodValues.settingsFor(allocation.pod(), node), pinned)
                .withHugePages(hugePages(demand::request))
                .completed();
    }

    /** A container of batch has no cpuset of its own: the guard sets one for them all. */
    public CgroupValues of(Allocation allocation, Container container) {
        Pod pod = allocation.pod();
        Container valued = PodResources.of(container).asBorrowed().containers().get(0);
        boolean pinned = !allocation.grant().of(container).cpus().isEmpty();
        CgroupValues values = PodValues.of(pod, valued, node, pinned)
                .withHugePages(hugePages(valued.limits().orElse(pod.resources().limits())::amount))
                .completed();
        return allocation.isBatch() ? values : values.on(cpusOf(allocation, container), memsOf(allocation, container));
    }

    /**
     * Empty for a service's command, unless that would lower its score. The kubelet's score for a request of 2 GiB of
     * 64 is 969, and would have the command die before every process that Ullage did not start.
     */
    public OptionalInt oomScoreAdj(Allocation allocation, Container container) {
        int score = PodValues.oomScoreAdj(allocation.pod(), container, node.capacity(Resources.MEMORY));
        return allocation.process() != null && !allocation.isBatch() && score >= 0
                ? OptionalInt.empty()
                : OptionalInt.of(score);
    }

    private Map<Long, Long> hugePages(ToLongFunction<String> bytes) {
        return node.capacity().keySet().stream()
                .filter(Resources::isHugePages)
                .collect(Collectors.toMap(Resources::pageBytes, bytes::applyAsLong));
    }

    /** The parent of a class's pods. That of Guaranteed ones is the root of the services' tree. */
    public CgroupValues of(QosClass qosClass) {
        CgroupSettings settings = node.settings().cgroups();
        long protectedBytes = switch (qosClass) {
            case GUARANTEED -> classes.guaranteedBytes() + classes.burstableBytes();
            case BURSTABLE -> classes.burstableBytes();
            case BEST_EFFORT -> 0;
        };
        CgroupValues values = qosClass == QosClass.GUARANTEED
                ? root()
                : lowerClass(qosClass == QosClass.BURSTABLE, settings.qosReservedPercent());
        return values.withPositive(CgroupSetting.MEMORY_MIN, settings.memory().qos() ? protectedBytes : 0)
                .withHugePages(hugePages(anySize -> UNBOUNDED_HUGE_PAGES))
                .completed();
    }

    private CgroupValues root() {
        Reservations reservations = node.settings().reservations();
        ToLongFunction<String> enforced =
                resource -> reservations.enforcedOnPods() ? unreserved(resource) : node.capacity(resource);
        return CgroupValues.weighing(enforced.applyAsLong(Resources.CPU))
                .withPositive(CgroupSetting.MEMORY_MAX, enforced.applyAsLong(Resources.MEMORY))
                .withPositive(CgroupSetting.PIDS_MAX, enforced.applyAsLong(Reservations.PIDS));
    }

    private CgroupValues lowerClass(boolean burstable, @Nullable Integer reservedPercent) {
        CgroupValues values = CgroupValues.sharing(burstable ? classes.burstableMillicores() : 0);
        if (reservedPercent == null) {
            return values;
        }
        long cap = unreserved(Resources.MEMORY) - classes.guaranteedBytes() * reservedPercent / 100;
        return values.with(
                CgroupSetting.MEMORY_MAX,
                Math.max(0, burstable ? cap : cap - classes.burstableBytes() * reservedPercent / 100));
    }

    private long unreserved(String resource) {
        return Math.max(
                0, node.capacity(resource) - node.settings().reservations().reserved(resource));
    }

    /** The values of the cgroups in which reservations are enforced, by their paths. */
    public Map<String, CgroupValues> reservedCgroups() {
        Reservations reservations = node.settings().reservations();
        Map<String, CgroupValues> cgroups = new TreeMap<>();
        for (Reservations.Reservation reservation : List.of(reservations.kube(), reservations.system())) {
            if (reservation.cgroup() != null) {
                Resources amounts = reservation.cpuOnly()
                        ? reservation.amounts().only(Resources.CPU::equals)
                        : reservation.amounts();
                cgroups.put(
                        reservation.cgroup(),
                        (amounts.millicores() > 0 ? CgroupValues.weighing(amounts.millicores()) : CgroupValues.NONE)
                                .withPositive(CgroupSetting.MEMORY_MAX, amounts.memoryBytes())
                                .withPositive(
                                        CgroupSetting.MEMORY_MIN,
                                        node.settings().cgroups().memory().qos() ? amounts.memoryBytes() : 0)
                                .withPositive(CgroupSetting.PIDS_MAX, amounts.amount(Reservations.PIDS)));
            }
        }
        return cgroups;
    }
}
