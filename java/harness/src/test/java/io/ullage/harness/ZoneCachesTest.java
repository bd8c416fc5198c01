package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.collect.Maps;
import io.ullage.core.node.Node;
import io.ullage.core.placement.Devices;
import io.ullage.core.placement.Placer;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.zones.Scoring;
import io.ullage.core.zones.ZoneFit;
import io.ullage.core.zones.ZoneReport;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.formats.kubernetes.PlacementAnnotation;
import io.ullage.formats.yaml.Scalars;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.harness.cluster.FakeNodes;
import io.ullage.scheduler.ClusterCache;
import io.ullage.scheduler.Extender;
import io.ullage.scheduler.cache.CachedPod;
import io.ullage.scheduler.cache.NodeCache;
import io.ullage.scheduler.cache.ZoneCache;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The extender's books, fed as the watches feed them. */
class ZoneCachesTest {
    private static final Node NODE = FakeNodes.node(6);

    private final List<String> log = new ArrayList<>();
    private final ClusterCache cluster = new ClusterCache(ZoneCache.Kind.EXACT, log::add);

    private static ObjectNode pod(String name, String cpus) {
        return ControlPlane.pod(name, "{cpu: " + cpus + ", memory: 1Gi}", "metadata: {uid: " + name + "}");
    }

    private static Pod parsed(String name, String cpus) {
        return ApiPod.read(pod(name, cpus)).pod();
    }

    private static ObjectNode report(String node, Instant validUntil, Allocation... held) {
        return NrtCodec.write(node, NrtCodec.describe(NODE, List.of(held)), validUntil);
    }

    private static ZoneReport zones(Allocation... held) {
        return NrtCodec.read(report("n", Instant.EPOCH, held));
    }

    private static Allocation placed(Pod pod, Collection<Allocation> others) {
        return new Allocation(
                pod, ((Decision.Granted) Placer.place(pod, Grant.NONE, NODE, others, Devices.NONE)).grant(), null);
    }

    private static List<Long> freeCpus(NodeCache book) {
        return book.viewFor("").zones().zones().stream()
                .map(zone -> zone.available("cpu") / 1000)
                .toList();
    }

    @Test
    void whateverOrderANodeTakesItsPodsInEachGetsItsPrescribedZone() {
        for (int seed = 0; seed < 200; seed++) {
            var random = new Random(seed);
            var book = new NodeCache(ZoneCache.Kind.EXACT);
            book.report(zones());
            List<Pod> onTheirWay = new ArrayList<>();
            List<Allocation> held = new ArrayList<>();
            List<ZoneReport> reports = new ArrayList<>(List.of(zones()));
            for (int step = 0; step < 30; step++) {
                Pod pod = parsed("p" + step, "" + (1 + random.nextInt(5)));
                ZoneFit.Verdict verdict = book.reserve(pod.uid(), pod);
                if (verdict.fits()) {
                    onTheirWay.add(pod.from(
                            Origin.ofKubelet(Map.of(), verdict.placement().numaAssignment(pod))));
                }
                if (!onTheirWay.isEmpty() && random.nextInt(4) == 0) {
                    Allocation next = placed(onTheirWay.remove(random.nextInt(onTheirWay.size())), held);
                    assertThat(next.grant().of(pod.mainContainer()).memoryNodes())
                            .as("seed %d", seed)
                            .isEqualTo(next.pod().origin().numaAssignment().nodesOf(pod.resources()));
                    held.add(next);
                    reports.add(zones(held.toArray(Allocation[]::new)));
                }
                book.report(reports.get(random.nextInt(reports.size())));
            }
        }
    }

    @Test
    void aPodWithNoPlacementIsChargedInEveryZoneUntilItIsListed() {
        var book = new NodeCache(ZoneCache.Kind.EXACT);
        book.report(zones());
        book.put(CachedPod.of("a", parsed("a", "4"), null, CachedPod.Phase.RUNNING));
        book.put(CachedPod.of("b", parsed("b", "1500m"), null, CachedPod.Phase.RUNNING));
        assertThat(freeCpus(book)).containsExactly(2L, 2L);
        book.report(zones(placed(parsed("a", "4"), List.of())));
        assertThat(freeCpus(book)).containsExactly(2L, 6L);
    }

    @Test
    void overReserveKeepsWhatAReportLeavesOutAndIsNotStoppedByAFinishedJob() {
        var book = new NodeCache(ZoneCache.Kind.OVER_RESERVE);
        book.report(zones());
        book.put(CachedPod.of("running", parsed("running", "4"), null, CachedPod.Phase.RUNNING));
        book.put(CachedPod.of("pending", parsed("pending", "1"), null, CachedPod.Phase.PENDING));
        book.put(CachedPod.of("job", parsed("job", "1"), null, CachedPod.Phase.RUNNING));
        book.remove("job");
        book.report(zones(placed(parsed("running", "4"), List.of())));
        assertThat(freeCpus(book)).containsExactly(1L, 1L);
        assertThat(book.resync()).isTrue();
        assertThat(freeCpus(book)).containsExactly(1L, 5L);

        book.remove("running");
        book.remove("pending");
        book.report(zones());
        book.resync();
        assertThat(freeCpus(book)).containsExactly(6L, 6L);
    }

    @Test
    void aVerdictIsReusedNeitherForAnotherShapeNorAfterItsNodeHasChanged() {
        var extender = new Extender(cluster, new Scoring(Scoring.Strategy.LEAST_ALLOCATED, Map.of()));
        Predicate<ObjectNode> passes =
                pod -> !extender.filter(ControlPlane.json("NodeNames: [n]").set("Pod", pod))
                        .path("NodeNames")
                        .isEmpty();
        cluster.topologies().changed(report("n", Instant.MAX));
        assertThat(passes.test(pod("a", "4"))).isTrue();
        assertThat(passes.test(pod("b", "7"))).isFalse();
        assertThat(passes.test(pod("c", "4"))).isTrue();
        ObjectNode bound = pod("c", "4");
        bound.withObjectProperty("spec").put("nodeName", "n");
        cluster.pods().changed(bound);
        assertThat(passes.test(pod("d", "4"))).isFalse();
        cluster.pods().gone("c", "c");
        assertThat(passes.test(pod("d", "4"))).isTrue();
    }

    @Test
    void discardReservedTakesOnePodAtATime() {
        var book = new NodeCache(ZoneCache.Kind.DISCARD_RESERVED);
        book.report(zones());
        assertThat(book.reserve("a", parsed("a", "1")).fits()).isTrue();
        assertThat(book.reserve("b", parsed("b", "1")).refusal()).startsWith("invalid node topology data");
        book.settle("a", true);
        assertThat(book.reserve("b", parsed("b", "1")).fits()).isTrue();
    }

    @Test
    void aMalformedOrStaleReportAffectsOnlyItsNodeAndOnlyPinnedPods() {
        ObjectNode malformed = report("malformed", Instant.now().plusSeconds(600));
        ((ObjectNode) malformed.at("/zones/0/resources/0")).put("available", "plenty");
        Stream.of(
                        malformed,
                        report("stale", Instant.EPOCH),
                        report("sound", Instant.now().plusSeconds(600)))
                .forEach(cluster.topologies()::changed);
        var extender = new Extender(cluster, new Scoring(Scoring.Strategy.LEAST_ALLOCATED, Map.of()));
        ObjectNode request = ControlPlane.json("NodeNames: [malformed, stale, sound, unreported]");

        JsonNode reply = extender.filter(request.set("Pod", pod("a", "2")));
        assertThat(reply.get("NodeNames")).extracting(JsonNode::asText).containsExactly("sound", "unreported");
        assertThat(reply.at("/FailedAndUnresolvableNodes/stale").asText()).contains("stopped renewing");
        assertThat(log).hasSize(2).anyMatch(line -> line.contains("'plenty' is not a quantity"));
        assertThat(extender.filter(request.set("Pod", ControlPlane.pod("b", "{cpu: 1}", "metadata: {uid: b}")))
                        .get("NodeNames"))
                .hasSize(4);
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        a sidecar counts beside the app  | single-numa-node | Always | 4 | 4    | main=[1], side=[0]
        an init container's are reused   | single-numa-node | Never  | 4 | 4    | main=[0], side=[0]
        a fraction is not pinned         | single-numa-node | Always | 6 | 7.5  | main=[0], side=[0]
        restricted is filtered too  | restricted       | Always | 1 | 8    | cannot align container main
        one zone is too little           | single-numa-node | Always | 1 | 8    | cannot align container main
        """)
    void fitsAsTheNodeDoes(
            String behaviour, String policy, String restart, String sideCpus, String mainCpus, String outcome) {
        ObjectNode object = pod("a", mainCpus);
        object.withObjectProperty("spec")
                .putArray("initContainers")
                .add(ControlPlane.json("{name: side, restartPolicy: %s, resources: {limits: {cpu: %s, memory: 1Gi}}}"
                        .formatted(restart, sideCpus)));
        ZoneReport given = zones();
        var rules = new ZoneReport.Rules(
                Scalars.oneOf(PlacementSettings.TopologyPolicy.values()).apply(policy), false, 8);
        ZoneFit.Verdict verdict = ZoneFit.of(
                ApiPod.read(object).pod(), new ZoneReport(rules, given.zones(), null, given.exact()), any -> true);
        assertThat(
                        verdict.fits()
                                ? new TreeMap<>(Maps.transformValues(
                                                verdict.placement().amounts(), Map::keySet))
                                        .toString()
                                : verdict.refusal())
                .contains(outcome);
    }

    @Test
    void aPlacementIsHonouredOnlyIfItIsThisPodsAndAddsUp() {
        Pod pod = parsed("a", "2");
        String sound =
                "{\"version\":1,\"podUid\":\"a\",\"node\":\"n\",\"containers\":{\"main\":{\"node-1\":{\"cpu\":\"2\"}}}}";
        assertThat(PlacementAnnotation.read(sound, pod, "n")).isPresent();
        for (String unsound : List.of(
                "{",
                sound.replace("\"a\"", "\"b\""),
                sound.replace("\"n\"", "\"m\""),
                sound.replace("\"2\"", "\"5\""),
                sound.replace("node-1", "../1"),
                sound.replace(":1,", ":2,"))) {
            assertThat(PlacementAnnotation.read(unsound, pod, "n")).as(unsound).isEmpty();
        }
    }
}
