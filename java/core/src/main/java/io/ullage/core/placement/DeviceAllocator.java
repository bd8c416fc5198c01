package io.ullage.core.placement;

import io.ullage.core.hints.AmountsByZone;
import io.ullage.core.hints.Hint;
import io.ullage.core.hints.HintConstraint;
import io.ullage.core.node.Zones;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Device;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;

/** Gives hints for devices, and allocates them, while one pod is placed. */
final class DeviceAllocator {
    private final Zones zones;
    private final Devices devices;
    private final Grant prior;
    private final Map<String, Set<String>> used = new HashMap<>();

    /** Those of the pod's init containers that no later container has taken. */
    private final Map<String, Set<Device>> reusable = new HashMap<>();

    DeviceAllocator(Zones zones, Devices devices, Collection<Allocation> placed, Grant prior) {
        this.zones = zones;
        this.devices = devices;
        this.prior = prior;
        Stream.concat(placed.stream().flatMap(allocation -> allocation.grant().leases()), prior.leases())
                .forEach(this::markUsed);
    }

    private void markUsed(Grant.Lease lease) {
        used.computeIfAbsent(lease.resource(), unused -> new HashSet<>()).addAll(lease.ids());
    }

    private static List<String> resourcesOf(PodResources scope) {
        return scope.names().stream()
                .filter(resource -> Resources.isDevice(resource) && asked(scope, resource) > 0)
                .toList();
    }

    private static long asked(PodResources scope, String resource) {
        return scope.peak(container -> container.limits().amount(resource));
    }

    private Set<Device> reusable(String resource) {
        return reusable.computeIfAbsent(resource, unused -> new LinkedHashSet<>());
    }

    private List<Device> free(String resource) {
        Set<String> taken = used.getOrDefault(resource, Set.of());
        return devices.of(resource).stream()
                .filter(Devices.Offer::healthy)
                .map(Devices.Offer::device)
                .filter(device -> !taken.contains(device.id()))
                .toList();
    }

    private Stream<Grant.Lease> priorLeases(PodResources scope, String resource) {
        return scope.containers().stream()
                .flatMap(container -> prior.of(container).leases().stream())
                .filter(lease -> lease.resource().equals(resource));
    }

    /** A resource whose plugin says nothing of NUMA has no opinion. */
    List<HintConstraint> needs(PodResources scope) {
        List<HintConstraint> needs = new ArrayList<>();
        for (String resource : resourcesOf(scope)) {
            List<Device> kept = priorLeases(scope, resource)
                    .flatMap(lease -> lease.devices().stream())
                    .distinct()
                    .toList();
            List<IdSet> all =
                    places(Stream.concat(devices.of(resource).stream().map(Devices.Offer::device), kept.stream())
                            .distinct());
            if (!all.isEmpty()) {
                List<IdSet> available = places(
                        kept.isEmpty()
                                ? Stream.concat(free(resource).stream(), reusable(resource).stream())
                                : kept.stream());
                var stock = new HintConstraint.ResourceAmounts(
                        resource,
                        asked(scope, resource),
                        AmountsByZone.ofUnits(zones.count(), available),
                        AmountsByZone.ofUnits(zones.count(), all));
                List<IdSet> anchors =
                        places(reusable(resource).stream()).stream().distinct().toList();
                needs.add(new HintConstraint(List.of(stock), zones.all(), anchors, List.of(), List.of()));
            }
        }
        return needs;
    }

    private List<IdSet> places(Stream<Device> some) {
        return some.map(device -> zones.near(device.nodes()))
                .filter(near -> !near.isEmpty())
                .toList();
    }

    List<Grant.Lease> take(Container container, Hint hint) {
        List<Grant.Lease> leases = new ArrayList<>();
        PodResources scope = PodResources.of(container);
        for (String resource : resourcesOf(scope)) {
            Grant.Lease lease = priorLeases(scope, resource)
                    .findFirst()
                    .orElseGet(() -> new Grant.Lease(resource, choose(container, resource, hint), null));
            if (lease.devices().size() != asked(scope, resource)) {
                throw new NoFitException(
                        Refusal.INFEASIBLE,
                        "container %s holds %d of %s, and that cannot change in place; delete the pod first"
                                .formatted(container.name(), lease.devices().size(), resource));
            }
            markUsed(lease);
            if (container.isInit()) {
                reusable(resource).addAll(lease.devices());
            } else {
                lease.devices().forEach(reusable(resource)::remove);
            }
            leases.add(lease);
        }
        return leases;
    }

    /** What can be reused, then what is near the hint, then what is elsewhere, and last what is nowhere. */
    private List<Device> choose(Container container, String resource, Hint hint) {
        List<Device> free = free(resource);
        long asked = container.limits().amount(resource);
        int most = free.size() + reusable(resource).size();
        if (most < asked) {
            List<Devices.Offer> offers = devices.of(resource);
            long healthy = offers.stream().filter(Devices.Offer::healthy).count();
            throw new NoFitException(
                    Refusal.UNEXPECTED,
                    "container %s asks for %d of %s, and at most %d would fit: its plugin offers %d, of which %d are healthy"
                            .formatted(container.name(), asked, resource, most, offers.size(), healthy));
        }
        int count = (int) asked;
        IdSet near = Objects.requireNonNullElse(hint.zones(), IdSet.EMPTY);
        List<Device> aligned = free.stream()
                .filter(device -> zones.near(device.nodes()).intersects(near))
                .toList();
        Set<Device> taken = new LinkedHashSet<>();
        fill(taken, reusable(resource).stream(), count);
        if (aligned.size() > count - taken.size()) {
            fill(taken, preferredAmong(aligned, taken, resource, count), count);
        }
        fill(taken, aligned.stream(), count);
        fill(taken, preferredAmong(free, taken, resource, count), count);
        Comparator<Device> nowhereLast =
                Comparator.comparing(device -> near.isEmpty() || device.nodes().isEmpty());
        fill(taken, free.stream().sorted(nowhereLast), count);
        return List.copyOf(taken);
    }

    private static void fill(Set<Device> taken, Stream<Device> from, int count) {
        taken.addAll(from.filter(device -> !taken.contains(device))
                .limit(count - taken.size())
                .toList());
    }

    /** Whatever the plugin names beyond the choice is ignored. */
    private Stream<Device> preferredAmong(List<Device> choice, Set<Device> taken, String resource, int count) {
        if (taken.size() == count) {
            return Stream.empty();
        }
        List<String> included = taken.stream().map(Device::id).toList();
        List<String> available = Stream.concat(choice.stream().map(Device::id), included.stream())
                .distinct()
                .toList();
        var question = new Devices.Question(resource, available, included, count);
        Set<String> answer = Set.copyOf(devices.preferred().apply(question));
        return choice.stream().filter(device -> answer.contains(device.id()));
    }
}
