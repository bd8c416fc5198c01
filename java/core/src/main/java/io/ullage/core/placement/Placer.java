package io.ullage.core.placement;

import io.ullage.core.hints.Hint;
import io.ullage.core.hints.HintConstraint;
import io.ullage.core.hints.HintSearch;
import io.ullage.core.hints.ZoneSetOrder;
import io.ullage.core.node.Node;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * The topology manager. It works on copies of the allocations, so a pod gets all that it asked for or changes nothing.
 */
public final class Placer {
    private final Node node;
    private final PlacementSettings settings;
    private final Pod pod;
    private final Grant prior;
    private final IdSet taken;
    private final CpuAllocator cpus;
    private final MemoryAllocator memory;
    private final DeviceAllocator devices;
    private final BandwidthAllocator nics;
    private final List<String> reasons = new ArrayList<>();
    private boolean cutShort;

    private Placer(Pod pod, Grant prior, Node node, Collection<Allocation> others, Devices offered) {
        this.node = node;
        this.pod = pod;
        this.prior = prior;
        settings = node.settings().placement();
        taken = IdSet.unionOf(others.stream().map(Allocation::exclusiveCpus))
                .union(pod.origin().assignedCpus());
        cpus = new CpuAllocator(node, taken, pod, prior);
        memory = new MemoryAllocator(node, others);
        devices = new DeviceAllocator(node.zones(), offered, others, prior);
        nics = new BandwidthAllocator(node, others, pod, prior);
    }

    /**
     * @param prior what the pod holds now. It keeps its devices, and its CPUs and memory nodes if it can
     * @param others every other pod that holds anything
     */
    public static Decision place(Pod pod, Grant prior, Node node, Collection<Allocation> others, Devices devices) {
        if (prior.shares().isEmpty()
                && pod.containers().stream().noneMatch(container -> isDueAnything(pod, container, node))) {
            return new Decision.Granted(Grant.NONE);
        }
        try {
            return new Decision.Granted(new Placer(pod, prior, node, others, devices).place());
        } catch (NoFitException unfit) {
            Grant immovable = prior.immovable();
            return immovable.equals(prior)
                    ? new Decision.Refused(unfit.refusal)
                    : place(pod, immovable, node, others, devices);
        }
    }

    private static boolean isDueAnything(Pod pod, Container container, Node node) {
        return node.exclusiveCpusDue(pod, container) > 0
                || node.bindsMemory(pod, container)
                || BandwidthAllocator.asked(container) > 0
                || container.limits().names().stream().anyMatch(Resources::isDevice);
    }

    private Grant place() {
        Hint podHint = settings.podScope() ? align("the pod", pod.resources()) : null;
        Map<String, Grant.Share> shares = new HashMap<>();
        for (Container container : pod.containers()) {
            Hint hint = podHint != null ? podHint : align("container " + container.name(), PodResources.of(container));
            List<Grant.Lease> leases = devices.take(container, hint);
            cpus.take(container, hint);
            IdSet nodes = node.bindsMemory(pod, container)
                    ? memory.take(container, hint, prior.of(container).memoryNodes())
                    : IdSet.EMPTY;
            shares.put(container.name(), new Grant.Share(IdSet.EMPTY, nodes, leases, nics.take(container, hint)));
        }
        cpus.finish().forEach((name, own) -> shares.computeIfPresent(name, (unused, share) -> share.withCpus(own)));
        var grant = new Grant(
                shares,
                reasons,
                cutShort ? "the search for NUMA nodes was cut short, so a better placement may exist" : null);
        if (!grant.cpus().isEmpty()
                && node.sharedPool(taken.union(grant.cpus())).isEmpty()) {
            throw new NoFitException(Refusal.outOf(
                    Resources.CPU,
                    "it asks for %s of its own, and at most %d would fit, since one CPU always stays shared"
                            .formatted(
                                    Amounts.count(grant.cpus().size(), "CPU"),
                                    Math.max(0, node.sharedPool(taken).size() - 1))));
        }
        return grant;
    }

    /** What one container would need, for a topology manager that is not this one. Empty if it can have no NIC. */
    public static Optional<List<HintConstraint>> needsOf(
            Pod pod, Container container, Grant prior, Node node, Collection<Allocation> others) {
        try {
            return Optional.of(new Placer(pod, prior, node, others, Devices.NONE).needs(PodResources.of(container)));
        } catch (NoFitException unfit) {
            return Optional.empty();
        }
    }

    private List<HintConstraint> needs(PodResources scope) {
        List<HintConstraint> needs = new ArrayList<>(cpus.needs(scope));
        if (scope.containers().stream().anyMatch(container -> node.bindsMemory(pod, container))) {
            needs.add(memory.need(
                    scope,
                    IdSet.unionOf(scope.containers().stream()
                            .map(container -> prior.of(container).memoryNodes()))));
        }
        needs.addAll(devices.needs(scope));
        needs.addAll(nics.needs(scope));
        return needs;
    }

    /** A prescription that is not binding holds only if it has room, and is no wider than the policy's own choice. */
    private Hint align(String subject, PodResources scope) {
        List<HintConstraint> needs = needs(scope);
        if (needs.isEmpty()) {
            return Hint.NONE;
        }
        NumaAssignment numaAssignment = pod.origin().numaAssignment();
        IdSet nodes = numaAssignment.nodesOf(scope);
        if (nodes.isEmpty()) {
            return choose(subject, needs);
        }
        IdSet zones = node.zones().near(nodes);
        boolean fits = !zones.isEmpty() && needs.stream().allMatch(need -> need.accepts(zones));
        if (numaAssignment.binding() && !fits) {
            throw new NoFitException(
                    Refusal.TOPOLOGY_AFFINITY,
                    subject + " " + PlacementMessages.describe(needs, node.zones(), "NUMA node " + nodes));
        }
        Hint own = numaAssignment.binding() ? Hint.NONE : choose(subject, needs);
        if (!fits || (own.zones() != null && zones.size() > own.zones().size())) {
            reasons.add("node " + nodes + " was prescribed for " + subject + ", and "
                    + (fits ? "is wider than it needs" : "has no room"));
            return own;
        }
        reasons.add(subject + " is on node " + nodes + ", as was prescribed");
        return new Hint(zones, true, false);
    }

    private Hint choose(String subject, List<HintConstraint> needs) {
        String policy = PlacementSettings.label(settings.policy());
        if (settings.policy() == PlacementSettings.TopologyPolicy.NONE) {
            reasons.add("%s asked for %s, which topologyManagerPolicy none does not align; %s"
                    .formatted(
                            subject, PlacementMessages.asked(needs), PlacementMessages.perNode(needs, node.zones())));
            return Hint.NONE;
        }
        Hint hint = new HintSearch(node.zones().count(), ranking(needs))
                .merge(needs, settings.policy(), settings.has(PlacementSettings.TopologyOption.ALLOW_MIXED_WIDTHS));
        cutShort |= hint.cutShort();
        if (!hint.preferred() && settings.policy() != PlacementSettings.TopologyPolicy.BEST_EFFORT) {
            throw new NoFitException(
                    Refusal.TOPOLOGY_AFFINITY,
                    subject + " " + PlacementMessages.describe(needs, node.zones(), demandOf(policy, needs))
                            + (cutShort ? "; the search was cut short, so a place may exist" : ""));
        }
        IdSet zones = Objects.requireNonNullElse(hint.zones(), node.zones().all());
        reasons.add("%s asked for %s, and %s chose node %s, %s; %s"
                .formatted(
                        subject,
                        PlacementMessages.asked(needs),
                        policy,
                        node.zones().nodesOf(zones),
                        hint.preferred() ? "which is as narrow as it can be" : "as no aligned set had room",
                        PlacementMessages.perNode(needs, node.zones(), zones)));
        return hint;
    }

    /** What the policy insists on. */
    private String demandOf(String policy, List<HintConstraint> needs) {
        if (settings.policy() == PlacementSettings.TopologyPolicy.SINGLE_NUMA_NODE) {
            return "one NUMA node (" + policy + ")";
        }
        var search = new HintSearch(node.zones().count(), ZoneSetOrder.BY_MASK);
        boolean mixed = needs.stream()
                        .filter(need -> !need.anyWidth())
                        .map(search::width)
                        .filter(width -> width <= node.zones().count())
                        .distinct()
                        .count()
                > 1;
        return mixed && !settings.has(PlacementSettings.TopologyOption.ALLOW_MIXED_WIDTHS)
                ? "the same NUMA nodes, though they need different numbers of them (" + policy
                        + "; allow-mixed-widths accepts that)"
                : "as few NUMA nodes as could hold it (" + policy + ")";
    }

    private ZoneSetOrder ranking(List<HintConstraint> needs) {
        boolean byDistance = settings.has(PlacementSettings.TopologyOption.PREFER_CLOSEST_NUMA_NODES)
                && settings.policy() != PlacementSettings.TopologyPolicy.SINGLE_NUMA_NODE;
        boolean byLoad = settings.has(PlacementSettings.TopologyOption.PREFER_LEAST_LOADED_NUMA_NODES);
        long[] loads = new long[byLoad ? node.zones().count() : 0];
        for (HintConstraint.ResourceAmounts stock :
                needs.stream().flatMap(need -> need.stocks().stream()).toList()) {
            for (int zone = 0; zone < loads.length; zone++) {
                double total = (double) Math.max(1, stock.total().in(IdSet.of(zone)));
                double free = (double) stock.free().in(IdSet.of(zone));
                loads[zone] = Math.max(loads[zone], Math.round(1000 * (1 - free / total)));
            }
        }
        return new ZoneSetOrder(byDistance ? node.zones().distances() : new long[0][], loads);
    }
}
