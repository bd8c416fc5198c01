package io.ullage.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.admission.Admission;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.lending.Capacity;
import io.ullage.core.node.Machine;
import io.ullage.core.node.Node;
import io.ullage.core.placement.Devices;
import io.ullage.core.settings.PlacementSettings.CpuOption;
import io.ullage.core.settings.PlacementSettings.TopologyPolicy;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.formats.settings.SettingsFile;
import io.ullage.linux.topology.SysfsTopology;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whatever fits is admitted, and a refusal never says that the pod would fit, whichever CPUs are offline. */
class PlacementFitTest {
    private static final int SEEDS = 60;
    private static final Pattern OFFER =
            Pattern.compile("(?:at most|fits on one node is|free cores make up is) (\\d+)|has that much");

    @ParameterizedTest
    @MethodSource("io.ullage.harness.RecordedMachines#names")
    void onARecordedMachine(String machine, @TempDir Path root) throws IOException {
        check(new SysfsTopology(RecordedMachines.unpack(machine, root)).read());
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 4})
    void onThreeNodesOfFourCoresWithThisManyThreads(int threads) {
        Function<Integer, List<IdSet>> groupsOf = size -> IntStream.range(0, 12 * threads / size)
                .mapToObj(i -> IdSet.of(IntStream.range(i * size, (i + 1) * size)))
                .toList();
        List<IdSet> sockets = groupsOf.apply(4 * threads);
        check(new Topology(
                IdSet.below(12 * threads),
                sockets,
                groupsOf.apply(threads),
                groupsOf.apply(2 * threads),
                IdSet.EMPTY,
                IntStream.range(0, 3)
                        .mapToObj(id -> new Topology.NumaNode(id, sockets.get(id), 1L << 34, Map.of(), List.of()))
                        .toList(),
                List.of()));
    }

    private static void check(Topology whole) {
        for (int seed = 0; seed < SEEDS; seed++) {
            var random = new SplittableRandom(seed);
            Topology topology = withSomeOffline(whole, random);
            IdSet online = topology.onlineCpus();
            String settings =
                    "{topologyManagerPolicy: %s, topologyManagerScope: %s, reservedSystemCPUs: '%s', cpuManagerPolicyOptions: {full-pcpus-only: %s, %s}}"
                            .formatted(
                                    anyOf(random, "none", "best-effort", "restricted", "single-numa-node"),
                                    anyOf(random, "container", "pod"),
                                    anyOf(random, "", "" + online.first()),
                                    anyOf(random, "true", "true", "false"),
                                    anyOf(
                                            random,
                                            "",
                                            "distribute-cpus-across-numa: true",
                                            "prefer-align-cpus-by-uncorecache: true"));
            var node = new Node(
                    new Machine(
                            topology,
                            new Capacity(online, online.size() * 1000L, 1L << 34),
                            null,
                            Map.of(Resources.MEMORY, 1L << 34),
                            0,
                            List.of()),
                    SettingsFile.parse("f", new ByteArrayInputStream(settings.getBytes(UTF_8))));
            fill(node, random, "seed " + seed + ", online " + online + ", " + settings);
        }
    }

    private static String anyOf(SplittableRandom random, String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private static Topology withSomeOffline(Topology whole, SplittableRandom random) {
        int[] all = whole.onlineCpus().toArray();
        IdSet online = whole.onlineCpus()
                .minus(IdSet.of(random.ints(random.nextInt(1 + Math.min(6, all.length - 1)), 0, all.length)
                        .map(i -> all[i])));
        Function<List<IdSet>, List<IdSet>> cut = groups -> groups.stream()
                .map(online::intersect)
                .filter(group -> !group.isEmpty())
                .toList();
        return new Topology(
                online,
                cut.apply(whole.sockets()),
                cut.apply(whole.cores()),
                cut.apply(whole.l3Groups()),
                IdSet.EMPTY,
                whole.numaNodes().stream()
                        .map(node -> new Topology.NumaNode(
                                node.id(),
                                node.cpus().intersect(online),
                                node.memoryBytes(),
                                Map.of(),
                                node.distances()))
                        .toList(),
                List.of());
    }

    private static void fill(Node node, SplittableRandom random, String circumstances) {
        var totals = new AllocationTotals(List.of());
        List<Allocation> admitted = new ArrayList<>();
        int largest = 2 + node.cpus().all().size() / node.zones().count();
        for (int step = 0; step < 24; step++) {
            if (!admitted.isEmpty() && random.nextInt(5) == 0) {
                totals.remove(admitted.remove(random.nextInt(admitted.size())));
            }
            int asked = 1 + random.nextInt(random.nextBoolean() ? 4 : largest);
            Resources requests = Resources.parse(Map.of(Resources.CPU, "" + asked));
            var pod = new Pod(
                    "p" + step,
                    "default",
                    "p" + step,
                    Level.DEDICATED,
                    0,
                    Duration.ZERO,
                    PodResources.of(Container.of("main", Container.Role.APP, requests, Resources.NONE)));
            IdSet taken = totals.layout(node).exclusive();
            String place = "%s: %d CPUs beside %s".formatted(circumstances, asked, taken);

            Decision decision =
                    new Admission(node, totals, Devices.NONE, new Headroom(0, 0), 0).decide(pod, null, null);

            if (decision instanceof Decision.Refused refused) {
                String message = refused.refusal().message();
                assertThat(fits(node, taken, asked)).as(place + ": " + message).isFalse();
                assertThat(OFFER.matcher(message).results())
                        .as(place + ": " + message)
                        .allMatch(offer -> offer.group(1) != null && Integer.parseInt(offer.group(1)) < asked);
            } else {
                var allocation = new Allocation(pod, ((Decision.Granted) decision).grant(), null);
                assertSound(node, taken, allocation.exclusiveCpus(), asked, place);
                totals.add(allocation);
                admitted.add(allocation);
            }
        }
    }

    private static List<IdSet> zonesOf(Node node) {
        return IntStream.range(0, node.zones().count())
                .mapToObj(zone -> node.zones().cpusOf(IdSet.of(zone)))
                .toList();
    }

    /** Under {@code restricted} it speaks only for what fits on one node. */
    private static boolean fits(Node node, IdSet taken, int asked) {
        TopologyPolicy policy = node.settings().placement().policy();
        boolean anywhere = policy == TopologyPolicy.NONE || policy == TopologyPolicy.BEST_EFFORT;
        IdSet free = node.assignableCpus().minus(taken);
        return node.sharedPool(taken).size() > asked
                && (anywhere ? List.of(free) : zonesOf(node))
                        .stream()
                                .anyMatch(place ->
                                        amountsIn(node, free.intersect(place)).contains(asked));
    }

    private static Set<Integer> amountsIn(Node node, IdSet cpus) {
        List<IdSet> units = node.settings().placement().has(CpuOption.FULL_PCPUS_ONLY)
                ? node.cpus().cores().stream().filter(cpus::containsAll).toList()
                : cpus.stream().mapToObj(IdSet::of).toList();
        Set<Integer> amounts = new HashSet<>(Set.of(0));
        units.forEach(unit ->
                amounts.addAll(amounts.stream().map(sum -> sum + unit.size()).toList()));
        return amounts;
    }

    private static void assertSound(Node node, IdSet taken, IdSet given, int asked, String place) {
        assertThat(given.size()).as(place).isEqualTo(asked);
        assertThat(node.assignableCpus().minus(taken).containsAll(given))
                .as(place)
                .isTrue();
        if (node.settings().placement().has(CpuOption.FULL_PCPUS_ONLY)) {
            assertThat(node.cpus().withSiblings(given)).as(place).isEqualTo(given);
        }
        TopologyPolicy policy = node.settings().placement().policy();
        boolean onOne = policy == TopologyPolicy.SINGLE_NUMA_NODE
                || (policy == TopologyPolicy.RESTRICTED
                        && zonesOf(node).stream().anyMatch(zone -> zone.size() >= asked));
        if (onOne) {
            assertThat(zonesOf(node)).as(place).anyMatch(zone -> zone.containsAll(given));
        }
    }
}
