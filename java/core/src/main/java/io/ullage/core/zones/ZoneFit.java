package io.ullage.core.zones;

import static java.util.Objects.requireNonNull;

import io.ullage.core.hints.AmountsByZone;
import io.ullage.core.hints.Hint;
import io.ullage.core.hints.HintConstraint;
import io.ullage.core.hints.HintSearch;
import io.ullage.core.hints.ZoneSetOrder;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Whether a node's topology manager would take a pod. The zones are chosen by the search that the agent itself uses.
 */
public final class ZoneFit {
    private static final Set<String> ALWAYS_ALLOCATABLE =
            Set.of(Resources.CPU, Resources.MEMORY, "pods", Resources.STORAGE);

    /** @param refusal null if it fits */
    public record Verdict(ZonePlacement placement, @Nullable String refusal) {
        public static final Verdict ANYWHERE = new Verdict(ZonePlacement.NONE, null);

        public static Verdict refused(String why) {
            return new Verdict(ZonePlacement.NONE, why);
        }

        public boolean fits() {
            return refusal == null;
        }
    }

    private final Pod pod;
    private final Predicate<String> allocatable;
    private final Map<String, Map<Integer, Map<String, Long>>> placed = new HashMap<>();
    private ZoneReport left;

    private ZoneFit(Pod pod, ZoneReport topology, Predicate<String> allocatable) {
        this.pod = pod;
        this.allocatable = allocatable;
        left = topology;
    }

    /** @param allocatable whether the Node lists a resource */
    public static Verdict of(Pod pod, ZoneReport topology, Predicate<String> allocatable) {
        boolean asksNothing = pod.qosClass() == QosClass.BEST_EFFORT
                && pod.resources().names().stream().allMatch(ZoneFit::isNative);
        // A kubelet knows no levels.
        return asksNothing || !topology.rules().refuses()
                ? Verdict.ANYWHERE
                : new ZoneFit(topology.exact() == null ? asKubeletSees(pod) : pod, topology, allocatable).fit();
    }

    private static Pod asKubeletSees(Pod pod) {
        return pod.askedLevel() == null ? pod : pod.asking(null, pod.resources());
    }

    /** Whether any node's zones could matter to it. */
    public static boolean concerns(Pod pod) {
        return pod.askedLevel() == Level.DEDICATED
                || pod.qosClass() == QosClass.GUARANTEED
                || pod.resources().names().stream().anyMatch(Resources::isDevice);
    }

    /** What a pod takes from the zones of a node of ours, wherever it is put. */
    public static Map<String, Long> heldBy(Pod pod) {
        return amounts(pod, pod.resources(), true);
    }

    static boolean isNative(String resource) {
        return !resource.contains("/") || resource.contains("kubernetes.io/");
    }

    static boolean isHostLevel(String resource) {
        return !isNative(resource) || resource.equals(Resources.STORAGE) || resource.equals("storage");
    }

    /** An amount of 0 is asked for and not pinned, so it only has to be listed. */
    private static Map<String, Long> amounts(Pod pod, PodResources scope, boolean placesMemory) {
        Map<String, Long> amounts = new TreeMap<>();
        for (String resource : scope.names()) {
            if (scope.request(resource) > 0) {
                amounts.put(
                        resource,
                        scope.peak(container -> resource.equals(Resources.CPU)
                                ? 1000L * pod.exclusiveCpusOf(container)
                                : !Resources.isMemory(resource) || (placesMemory && pod.bindsMemory())
                                        ? container.requests().amount(resource)
                                        : 0));
            }
        }
        return amounts;
    }

    private Map<String, Long> amounts(PodResources scope) {
        Map<String, Long> amounts =
                amounts(pod, scope, left.exact() == null || left.exact().placesMemory());
        amounts.keySet().removeIf(resource -> isHostLevel(resource) && !left.lists(resource));
        return amounts;
    }

    private Verdict fit() {
        ZoneReport.Exact exact = left.exact();
        if (exact != null
                && pod.containers().stream().anyMatch(each -> pod.exclusiveCpusOf(each) % exact.cpuUnit() != 0)) {
            return Verdict.refused("cannot align pod: the node gives only whole cores, so ask for a multiple of "
                    + exact.cpuUnit() + " CPUs");
        }
        // The containers after an init container reuse its CPUs, and so must be where it was.
        boolean together = left.rules().podScope()
                || (exact != null
                        && pod.containers().stream().anyMatch(each -> each.isInit() && pod.exclusiveCpusOf(each) > 0));
        IdSet podZones = together ? choose(pod.resources()) : null;
        if (together && podZones == null) {
            return refused("pod", pod.resources());
        }
        for (Container container : pod.containers()) {
            IdSet zones = together ? podZones : choose(PodResources.of(container));
            if (zones == null) {
                String role = container.role() == Container.Role.APP
                        ? ""
                        : container.role().label() + " ";
                return refused(role + "container " + container.name(), PodResources.of(container));
            }
            take(container, zones);
        }
        return new Verdict(new ZonePlacement(placed), null);
    }

    /** The indexes of the zones, or null if none will do. */
    private @Nullable IdSet choose(PodResources scope) {
        if (!scope.names().stream()
                .allMatch(resource -> scope.request(resource) == 0
                        || ALWAYS_ALLOCATABLE.contains(resource)
                        || allocatable.test(resource))) {
            return null;
        }
        List<ZoneReport.Zone> zones = left.zones();
        List<HintConstraint> needs = new ArrayList<>();
        amounts(scope).forEach((resource, amount) -> {
            long[] free = new long[zones.size()];
            long[] total = new long[zones.size()];
            IdSet listing = IdSet.of(IntStream.range(0, free.length)
                    .filter(zone -> zones.get(zone).resources().containsKey(resource)));
            listing.stream().forEach(zone -> {
                ZoneReport.Stock stock =
                        requireNonNull(zones.get(zone).resources().get(resource));
                free[zone] = stock.available();
                total[zone] = Math.max(
                        stock.available(), Resources.isMemory(resource) ? stock.allocatable() : stock.capacity());
            });
            var wanted = new HintConstraint.ResourceAmounts(
                    resource, amount, AmountsByZone.of(free), AmountsByZone.of(total));
            needs.add(new HintConstraint(List.of(wanted), listing, List.of(), List.of(), List.of(), amount == 0));
        });
        if (needs.isEmpty() || zones.isEmpty()) {
            return needs.isEmpty() ? IdSet.EMPTY : null;
        }
        Hint hint = new HintSearch(zones.size(), ZoneSetOrder.BY_MASK)
                .merge(needs, left.rules().policy(), false);
        return hint.preferred() ? Objects.requireNonNullElse(hint.zones(), IdSet.of(0)) : null;
    }

    /** Empties the zones in ascending order, as the node does. An init container gives back what it had. */
    private void take(Container container, IdSet indexes) {
        Map<Integer, Map<String, Long>> parts = new TreeMap<>();
        amounts(PodResources.of(container)).forEach((resource, amount) -> {
            long wanted = amount;
            for (int index = indexes.first(); index >= 0 && wanted > 0; index = indexes.next(index + 1)) {
                ZoneReport.Zone zone = left.zones().get(index);
                long part = Math.min(wanted, zone.available(resource));
                parts.computeIfAbsent(zone.id(), unused -> new TreeMap<>()).put(resource, part);
                wanted -= part;
            }
        });
        if (!parts.isEmpty()) {
            placed.put(container.name(), parts);
            boolean isLast =
                    container.equals(pod.containers().get(pod.containers().size() - 1));
            left = container.isInit() || isLast ? left : left.less(zone -> parts.getOrDefault(zone, Map.of()));
        }
    }

    /** It reads the same for every node, so that the scheduler counts them in one line. */
    private Verdict refused(String what, PodResources scope) {
        String wanted = amounts(scope).entrySet().stream()
                .filter(amount -> amount.getValue() > 0)
                .map(amount -> Resources.print(amount.getKey(), amount.getValue()) + " of " + amount.getKey())
                .collect(Collectors.joining(" and "));
        return Verdict.refused("cannot align " + what + ": "
                + (left.rules().policy() == PlacementSettings.TopologyPolicy.RESTRICTED
                        ? "no narrowest set of NUMA nodes"
                        : "no NUMA node")
                + " has " + (wanted.isEmpty() ? "its resources" : wanted + " free"));
    }
}
