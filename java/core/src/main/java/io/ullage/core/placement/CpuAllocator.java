package io.ullage.core.placement;

import io.ullage.core.hints.AmountsByZone;
import io.ullage.core.hints.Hint;
import io.ullage.core.hints.HintConstraint;
import io.ullage.core.node.Node;
import io.ullage.core.node.WholeCores;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Gives hints for CPUs, and allocates them, while one pod is placed. */
final class CpuAllocator {
    private final Node node;
    private final Pod pod;
    private final Grant prior;
    private final boolean wholeCores;
    private final Map<String, IdSet> given = new HashMap<>();
    private IdSet free;

    /** Those of the pod's init containers that no later container has taken. */
    private IdSet reusable = IdSet.EMPTY;

    CpuAllocator(Node node, IdSet taken, Pod pod, Grant prior) {
        this.node = node;
        this.pod = pod;
        this.prior = prior;
        wholeCores = node.settings().placement().has(PlacementSettings.CpuOption.FULL_PCPUS_ONLY);
        free = node.assignableCpus().minus(taken);
    }

    private int due(PodResources scope) {
        return (int) scope.peak(container -> node.exclusiveCpusDue(pod, container));
    }

    /** What the scope held before and can have again. */
    private IdSet kept(PodResources scope) {
        IdSet kept = priorCpus(scope.containers().stream()).intersect(free.union(reusable));
        return wholeCores && !kept.isEmpty() ? node.cpus().wholeCoresOf(kept) : kept;
    }

    private IdSet priorCpus(Stream<Container> containers) {
        return IdSet.unionOf(containers
                .filter(container -> node.exclusiveCpusDue(pod, container) > 0)
                .map(container -> prior.of(container).cpus()));
    }

    /** A container that shrinks or stays the same chooses among its own, and none takes what another keeps. */
    private IdSet available(PodResources scope) {
        IdSet kept = kept(scope);
        if (kept.size() >= due(scope)) {
            return kept;
        }
        boolean stays = !scope.containers().stream().allMatch(Container::isInit);
        return free.union(reusable)
                .minus(priorCpus(pod.containers().stream().filter(other -> stays && !other.isInit())))
                .union(kept);
    }

    List<HintConstraint> needs(PodResources scope) {
        int due = due(scope);
        if (due == 0) {
            return List.of();
        }
        IdSet available = available(scope);
        IdSet anchored = kept(scope).size() >= due
                ? IdSet.EMPTY
                : kept(scope).union(reusable).intersect(available);
        List<IdSet> anchors =
                new ArrayList<>(zonesOf(anchored).stream().mapToObj(IdSet::of).toList());
        AmountsByZone supply = byZone(available);
        if (wholeCores && coresOf(available).canMake(due)) {
            supply = wholeCoresByZone(available, due);
            // Cores of the full size cannot make up an odd amount, so a zone with a smaller one must take part.
            int full = node.cpus().mostThreadsPerCore();
            if (scope.containers().stream().anyMatch(each -> due(PodResources.of(each)) % full != 0)) {
                IdSet withSmaller = zonesOf(coresOf(available).cpusOfSizesNotDivisibleBy(full));
                if (!withSmaller.isEmpty()) {
                    anchors.add(withSmaller);
                }
            }
        }
        boolean bySocket = node.settings().placement().has(PlacementSettings.CpuOption.ALIGN_BY_SOCKET);
        return List.of(new HintConstraint(
                List.of(new HintConstraint.ResourceAmounts(
                        Resources.CPU, due, supply, byZone(node.cpus().all()))),
                zonesOf(node.cpus().all()),
                anchors,
                List.of(),
                bySocket ? node.cpus().sockets().stream().map(this::zonesOf).toList() : List.of()));
    }

    private WholeCores coresOf(IdSet cpus) {
        return WholeCores.among(node.cpus(), cpus);
    }

    /** A zone whose cores cannot make up the amount counts for the most of it that they can. */
    private AmountsByZone wholeCoresByZone(IdSet available, int due) {
        return AmountsByZone.of(IntStream.range(0, node.zones().count())
                .mapToObj(zone -> coresOf(available.intersect(node.zones().cpusOf(IdSet.of(zone)))))
                .mapToLong(cores -> cores.canMake(due) ? cores.cpus().size() : cores.mostUpTo(due))
                .toArray());
    }

    private AmountsByZone byZone(IdSet cpus) {
        return AmountsByZone.of(
                Arrays.stream(node.zones().countByZone(cpus)).asLongStream().toArray());
    }

    private IdSet zonesOf(IdSet cpus) {
        int[] counts = node.zones().countByZone(cpus);
        return IdSet.of(IntStream.range(0, counts.length).filter(zone -> counts[zone] > 0));
    }

    void take(Container container, Hint hint) {
        PodResources scope = PodResources.of(container);
        int due = due(scope);
        if (due == 0) {
            return;
        }
        IdSet available = available(scope);
        IdSet start = kept(scope).size() > due ? IdSet.EMPTY : kept(scope);
        if (wholeCores && !coresOf(available).canMake(due)) {
            throw notInWholeCores(container, available);
        }
        if (available.size() < due) {
            throw new NoFitException(
                    Refusal.UNEXPECTED,
                    "container %s asks for %s of its own, and at most %d would fit (%s)"
                            .formatted(
                                    container.name(),
                                    Amounts.count(due, "CPU"),
                                    available.size(),
                                    PlacementMessages.perNode(needs(scope), node.zones())));
        }
        IdSet cpus = pick(prescribed(container, start, available, due, hint), available, due, hint);
        if (wholeCores && !node.cpus().wholeCoresOf(cpus).equals(cpus)) {
            cpus = pickWholeCores(container, start, available, hint);
        }
        free = free.minus(cpus);
        reusable = container.isInit() ? reusable.union(cpus) : reusable.minus(cpus);
        given.put(container.name(), cpus);
    }

    /** The amounts of a prescription add up whatever the order of the pods, so each node gives exactly its part. */
    private IdSet prescribed(Container container, IdSet start, IdSet available, int due, Hint hint) {
        IdSet cpus = start;
        for (Map.Entry<Integer, Integer> part :
                new TreeMap<>(pod.origin().numaAssignment().of(container)).entrySet()) {
            IdSet there = node.zones()
                    .cpusOf(node.zones().near(IdSet.of(part.getKey())))
                    .intersect(near(hint));
            int missing = Math.max(0, part.getValue() - cpus.intersect(there).size());
            cpus = topUp(cpus, there.intersect(available), Math.min(due, cpus.size() + missing));
        }
        return cpus;
    }

    /** As many as possible near the hint. If the policy insists on that and they were counted there, all of them. */
    private IdSet pickWholeCores(Container container, IdSet start, IdSet available, Hint hint) {
        int missing = due(PodResources.of(container)) - start.size();
        WholeCores near = coresOf(available.minus(start).intersect(near(hint)));
        WholeCores rest = coresOf(available.minus(start).minus(near.cpus()));
        PlacementSettings.TopologyPolicy policy = node.settings().placement().policy();
        boolean confined = near.cpus().size() >= missing
                && policy != PlacementSettings.TopologyPolicy.NONE
                && policy != PlacementSettings.TopologyPolicy.BEST_EFFORT;
        for (int part = missing; part >= (confined ? missing : 0); part--) {
            if (near.canMake(part) && rest.canMake(missing - part)) {
                return start.union(near.take(part, node.picker())).union(rest.take(missing - part, node.picker()));
            }
        }
        throw notInWholeCores(container, confined ? near.cpus().union(start) : available);
    }

    private NoFitException notInWholeCores(Container container, IdSet choice) {
        return new NoFitException(
                Refusal.SMT_ALIGNMENT,
                "container %s asks for %s, and full-pcpus-only gives whole cores alone; the most of that which the free cores make up is %d (%s)"
                        .formatted(
                                container.name(),
                                Amounts.count(container.wholeCpus(), "CPU"),
                                coresOf(choice).mostUpTo(container.wholeCpus()),
                                PlacementMessages.perNode(needs(PodResources.of(container)), node.zones())));
    }

    /** As many as possible near the hint, and the rest from anywhere. */
    private IdSet pick(IdSet start, IdSet available, int count, Hint hint) {
        IdSet cpus = start;
        for (IdSet from : List.of(near(hint).intersect(available), available)) {
            cpus = topUp(cpus, from, count);
        }
        return cpus;
    }

    private IdSet topUp(IdSet cpus, IdSet from, int count) {
        IdSet choice = from.minus(cpus);
        return cpus.union(node.picker().take(choice, Math.min(choice.size(), count - cpus.size())));
    }

    private IdSet near(Hint hint) {
        IdSet cpus = hint.zones() == null ? IdSet.EMPTY : node.zones().cpusOf(hint.zones());
        return node.settings().placement().has(PlacementSettings.CpuOption.ALIGN_BY_SOCKET)
                ? IdSet.unionOf(node.cpus().sockets().stream().filter(cpus::intersects))
                : cpus;
    }

    /**
     * Each container's CPUs. An init container is moved onto those of the containers after it, so that the pod holds no
     * more than its effective request. The kubelet leaves what was not reused with the pod until it ends.
     */
    Map<String, IdSet> finish() {
        Map<String, IdSet> settled = new HashMap<>(given);
        IdSet later = IdSet.EMPTY;
        for (int i = pod.containers().size() - 1; i >= 0; i--) {
            Container container = pod.containers().get(i);
            IdSet own = given.getOrDefault(container.name(), IdSet.EMPTY);
            if (container.isInit()) {
                own = topUp(topUp(own.intersect(later), later, own.size()), own, own.size());
                settled.put(container.name(), own);
            }
            later = later.union(own);
        }
        return settled;
    }
}
