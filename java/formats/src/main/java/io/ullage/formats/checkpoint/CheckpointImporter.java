package io.ullage.formats.checkpoint;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The pods that some checkpoints describe. The kubelet's and Katalyst's files hold one resource each, so they are
 * joined by uid into pods that ask for just what they hold.
 */
public final class CheckpointImporter {
    private CheckpointImporter() {}

    /** Commands of {@code run} are left out: their processes cannot be imported. */
    public static List<Allocation> of(List<Checkpoint> checkpoints) {
        List<Allocation> allocations = new ArrayList<>();
        Map<String, Map<String, Checkpoint.Holding>> pods = new LinkedHashMap<>();
        for (Checkpoint checkpoint : checkpoints) {
            if (checkpoint.format().equals(Checkpoint.OWN_FORMAT)) {
                checkpoint.allocations().stream()
                        .filter(allocation -> allocation.process() == null)
                        .forEach(allocations::add);
            } else {
                checkpoint
                        .holdings()
                        .forEach(holding -> pods.computeIfAbsent(holding.podUid(), unused -> new TreeMap<>())
                                .merge(holding.container(), holding, CheckpointImporter::join));
            }
        }
        pods.forEach((uid, holdings) -> allocations.add(standIn(uid, holdings.values())));
        if (allocations.stream().map(Allocation::uid).distinct().count() != allocations.size()) {
            throw Failure.badInput("two of the files describe the same pod; import one of them");
        }
        return allocations;
    }

    private static Checkpoint.Holding join(Checkpoint.Holding one, Checkpoint.Holding other) {
        Resources.requireFew(one.share().leases().size());
        Grant.Share share = new Grant.Share(
                one.share().cpus().union(other.share().cpus()),
                one.share().memoryNodes().union(other.share().memoryNodes()),
                Stream.concat(one.share().leases().stream(), other.share().leases().stream())
                        .distinct()
                        .toList(),
                Optional.ofNullable(one.share().booking()).orElse(other.share().booking()));
        return new Checkpoint.Holding(
                one.podUid(), null, one.container(), share, one.memory().orElse(other.memory()));
    }

    private static Allocation standIn(String uid, Collection<Checkpoint.Holding> holdings) {
        PodResources.requireFew(holdings.size());
        List<Container> containers = new ArrayList<>();
        Map<String, Grant.Share> shares = new HashMap<>();
        // Only an init container shares CPUs or devices with another. Of two that do, the one with less memory is taken
        // for it.
        for (Checkpoint.Holding holding : holdings.stream()
                .sorted(Comparator.comparingLong(each -> -each.memory().memoryBytes()))
                .toList()) {
            Grant.Share share = holding.share();
            Resources amounts = holding.memory();
            if (!share.cpus().isEmpty()) {
                amounts = amounts.with(
                        Resources.CPU, Quantity.ofMillis(share.cpus().size() * 1000L));
            }
            for (Grant.Lease lease : share.leases()) {
                amounts = amounts.withParsed(
                        lease.resource(), Integer.toString(lease.devices().size()));
            }
            if (share.booking() != null) {
                amounts = amounts.withParsed(
                        Resources.BANDWIDTH, Long.toString(share.booking().egressMbps()));
            }
            boolean isInit = shares.values().stream().anyMatch(earlier -> overlaps(earlier, share));
            containers.add(Container.of(
                    holding.container(), isInit ? Container.Role.INIT : Container.Role.APP, amounts, Resources.NONE));
            shares.put(holding.container(), share);
        }
        var grant = new Grant(shares, List.of("it was imported from another agent's state"), null);
        PodResources demand = PodResources.of(containers, Resources.NONE, Resources.NONE, Resources.NONE);
        Level level = grant.cpus().isEmpty() ? Level.SHARED : Level.DEDICATED;
        var pod = new Pod(uid, "imported", uid, level, 0, Pod.DEFAULT_GRACE, demand);
        return new Allocation(pod.from(Origin.ownFrom(Origin.Source.IMPORT)), grant, null);
    }

    private static boolean overlaps(Grant.Share one, Grant.Share other) {
        return one.cpus().intersects(other.cpus())
                || one.leases().stream()
                        .anyMatch(lease -> other.leases().stream().anyMatch(lease::overlaps));
    }
}
