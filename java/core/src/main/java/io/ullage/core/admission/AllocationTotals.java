package io.ullage.core.admission;

import static java.util.Objects.requireNonNull;

import io.ullage.core.cgroup.ClassRequests;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The running totals of what pods hold, so that one more admission does not cost a look at every pod. While a pod is
 * being changed, both its versions count against admissions, and the cgroups follow the newer. For one thread.
 */
public final class AllocationTotals {
    /** The classes of workload whose requests are summed apart. */
    enum Account {
        SERVICES,
        BATCH,
        SYSTEM
    }

    private final Map<String, List<Allocation>> versionsByUid = new HashMap<>();
    private final Map<String, String> uidByName = new HashMap<>();
    private final List<Allocation> placed = new ArrayList<>();
    private final Map<Account, Map<String, Long>> requested = new EnumMap<>(Account.class);
    private final Map<Integer, Integer> podsByUser = new HashMap<>();
    private ClassRequests classes = ClassRequests.NONE;
    private IdSet exclusive = IdSet.EMPTY;
    private PoolAssignment pools = PoolAssignment.NONE;
    private int batchVersions;

    public AllocationTotals(Collection<Allocation> allocations) {
        allocations.forEach(this::add);
    }

    public void add(Allocation allocation) {
        List<Allocation> versions = versionsByUid.computeIfAbsent(allocation.uid(), unused -> new ArrayList<>(1));
        countNewest(versions, -1);
        versions.add(allocation);
        countNewest(versions, 1);
        uidByName.put(allocation.pod().fullName(), allocation.uid());
        if (allocation.holdsAnything()) {
            placed.add(allocation);
        }
        exclusive = versions.size() == 1 ? exclusive.union(allocation.exclusiveCpus()) : exclusiveOfNewest();
        count(allocation.pod(), 1);
    }

    /** It must have been added. */
    public void remove(Allocation allocation) {
        List<Allocation> versions = requireNonNull(versionsByUid.get(allocation.uid()));
        countNewest(versions, -1);
        versions.remove(allocation);
        countNewest(versions, 1);
        uidByName.remove(allocation.pod().fullName());
        versions.forEach(other -> uidByName.put(other.pod().fullName(), other.uid()));
        versionsByUid.remove(allocation.uid(), List.of());
        if ((allocation.holdsAnything() && placed.remove(allocation)) || !versions.isEmpty()) {
            exclusive = exclusiveOfNewest();
        }
        count(allocation.pod(), -1);
    }

    private void countNewest(List<Allocation> versions, int sign) {
        classes = versions.isEmpty()
                ? classes
                : classes.plus(versions.get(versions.size() - 1).pod(), sign);
    }

    private IdSet exclusiveOfNewest() {
        return IdSet.unionOf(placed.stream()
                .map(allocation -> requireNonNull(versionsByUid.get(allocation.uid())))
                .map(versions -> versions.get(versions.size() - 1).exclusiveCpus()));
    }

    private void count(Pod pod, int sign) {
        PodResources demand = pod.resources().asBorrowed();
        Map<String, Long> sums = requested.computeIfAbsent(accountOf(pod), unused -> new HashMap<>());
        demand.names().forEach(resource -> sums.merge(resource, sign * demand.request(resource), Long::sum));

        batchVersions += pod.isBatch() ? sign : 0;
        Optional.ofNullable(pod.origin().user()).ifPresent(user -> podsByUser.merge(user, sign, Integer::sum));
    }

    static Account accountOf(Pod pod) {
        return pod.isBatch() ? Account.BATCH : pod.askedLevel() == Level.SYSTEM ? Account.SYSTEM : Account.SERVICES;
    }

    long requested(String resource, Account... accounts) {
        return Arrays.stream(accounts)
                .mapToLong(account -> requested.getOrDefault(account, Map.of()).getOrDefault(resource, 0L))
                .sum();
    }

    int pods() {
        return versionsByUid.size();
    }

    int podsOf(int user) {
        return podsByUser.getOrDefault(user, 0);
    }

    boolean hasName(String fullName) {
        return uidByName.containsKey(fullName);
    }

    public int batchCount() {
        return batchVersions;
    }

    public boolean hasBatch() {
        return batchVersions > 0;
    }

    /** The pods that hold CPUs, memory nodes, devices or bandwidth. */
    public List<Allocation> placed() {
        return Collections.unmodifiableList(placed);
    }

    public List<Booking> bookings() {
        return placed.stream()
                .flatMap(allocation -> allocation.grant().bookings())
                .toList();
    }

    public DesiredCgroups layout(Node node) {
        return new DesiredCgroups(node, exclusive, classes, pools);
    }

    public void follow(PoolAssignment advised) {
        pools = advised;
    }
}
