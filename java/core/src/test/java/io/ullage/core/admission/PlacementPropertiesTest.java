package io.ullage.core.admission;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.node.Nodes;
import io.ullage.core.placement.MemoryAllocator;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Pods;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

/** Random admissions, resizes, releases and changes of machine, under random policies. */
class PlacementPropertiesTest {
    private static String anyOf(SplittableRandom random, String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    private static String settings(SplittableRandom random) {
        return String.join(
                " ",
                anyOf(random, "none", "best-effort", "restricted", "single-numa-node"),
                anyOf(random, "", "pod"),
                anyOf(random, "", "Static"),
                anyOf(random, "", "reserve=0", "reserve=1,4", "reserve=0-1 strict-cpu-reservation"),
                anyOf(
                        random,
                        "",
                        "full-pcpus-only",
                        "distribute-cpus-across-numa",
                        "distribute-cpus-across-cores",
                        "prefer-align-cpus-by-uncorecache",
                        "align-by-socket"),
                anyOf(random, "", "prefer-closest-numa-nodes", "allow-mixed-widths", "prefer-least-loaded-numa-nodes"));
    }

    /** Pods of one name have the same containers and devices, so that a second one is a resize. */
    private static Pod pod(SplittableRandom random) {
        int name = random.nextInt(9);
        var shape = new SplittableRandom(name);
        return Pods.pod(
                "p" + name,
                Stream.of(anyOf(shape, "app", "init,app", "sidecar,init,app", "app,app", "init,sidecar,init,app")
                                .split(","))
                        .map(role -> role + " cpu=" + anyOf(random, "1", "2", "2", "3", "4", "6", "500m") + " memory="
                                + anyOf(random, "1Gi", "1Gi", "3Gi", "9Gi") + anyOf(shape, "", "", " x.io/gpu=1"))
                        .collect(Collectors.joining(" + ")));
    }

    @Property(tries = 300, seed = "1")
    void nothingHasTwoOwnersAndReleaseReturnsEverything(@ForAll long seed) {
        var random = new SplittableRandom(seed);
        int nodes = 1 + random.nextInt(5);
        String settings = settings(random);
        var fixture = new AdmissionFixture(Nodes.machine(nodes, 6), settings);
        fixture.devices = Nodes.gpus(random.ints(5, 0, nodes).toArray());
        for (int step = 0; step < 30; step++) {
            Pod pod = pod(random);
            if (random.nextInt(10) == 0) {
                settings = settings(random);
                fixture.change(Nodes.machine(nodes, 4 + 2 * random.nextInt(2)), settings);
            } else if (fixture.admitted.containsKey(pod.uid()) && random.nextBoolean()) {
                fixture.release(pod.uid());
            } else {
                fixture.admit(pod);
            }
            assertSound(fixture);
        }

        List.copyOf(fixture.admitted.keySet()).forEach(fixture::release);

        var fresh = new AdmissionFixture(fixture.node.machine(), settings);
        fresh.devices = fixture.devices;
        assertThat(fixture.totals.layout(fixture.node)).isEqualTo(fresh.totals.layout(fixture.node));
        Stream.generate(() -> pod(random))
                .limit(5)
                .forEach(pod -> assertThat(fixture.admit(pod)).isEqualTo(fresh.admit(pod)));
    }

    private static void assertSound(AdmissionFixture fixture) {
        List<Object> owned = new ArrayList<>();
        long memory = 0;
        for (Allocation allocation : fixture.admitted.values()) {
            Pod pod = allocation.pod();
            allocation.grant().cpus().stream().forEach(owned::add);
            allocation
                    .grant()
                    .leases()
                    .flatMap(lease -> lease.ids().stream())
                    .distinct()
                    .forEach(owned::add);
            assertThat(allocation.grant().cpus().size() * 1000L)
                    .as("no more than the scheduler counts")
                    .isLessThanOrEqualTo(pod.resources().request("cpu"));
            List<Object> atOnce = new ArrayList<>();
            for (Container container : pod.containers()) {
                Grant.Share share = allocation.grant().of(container);
                List<Object> own = Stream.<Object>concat(
                                share.cpus().stream().boxed(),
                                share.leases().stream().flatMap(lease -> lease.ids().stream()))
                        .toList();
                assertThat(Collections.disjoint(own, atOnce))
                        .as("containers that run at once")
                        .isTrue();
                assertThat(share.cpus().size())
                        .isEqualTo(allocation.grant().waiting() ? 0 : fixture.node.exclusiveCpusDue(pod, container));
                atOnce.addAll(container.isInit() ? List.of() : own);
                memory += container.isInit() || share.memoryNodes().isEmpty()
                        ? 0
                        : container.requests().memoryBytes();
            }
        }
        IdSet exclusive = fixture.totals.layout(fixture.node).exclusive();
        var book = new MemoryAllocator(fixture.node, fixture.totals.placed());
        assertThat(owned).doesNotHaveDuplicates();
        assertThat(fixture.node.cpus().all().minus(fixture.node.reservedCpus()).containsAll(exclusive))
                .isTrue();
        assertThat(fixture.node.sharedPool(exclusive).isEmpty()).isFalse();
        assertThat(IntStream.range(0, fixture.node.zones().count())
                        .mapToLong(zone -> 8 * Nodes.GIB - book.free("memory", zone))
                        .sum())
                .as("all pinned memory has room")
                .isEqualTo(memory);
    }
}
