package io.ullage.formats;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.code_intelligence.jazzer.junit.FuzzTest;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Durations;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Grant;
import io.ullage.formats.checkpoint.Checkpoint;
import io.ullage.formats.checkpoint.CheckpointImporter;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.formats.manifest.Manifests;
import io.ullage.formats.settings.KubeletFile;
import io.ullage.formats.settings.SettingsFile;
import io.ullage.formats.state.AllocationFormat;
import io.ullage.formats.state.EventFormat;
import io.ullage.formats.state.JournalFormat;
import io.ullage.formats.state.LogFormat;
import io.ullage.formats.state.Recordings;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Any input gives a result or a {@link Failure}, and what is printed of a result reads back the same. As tests these
 * run their seeds; scripts/fuzz goes on from there.
 */
class ParsersFuzzTest {
    private static final AllocationFormat ALLOCATIONS = new AllocationFormat();
    private static final ObjectMapper JSON = new ObjectMapper();

    private static <T> Optional<T> unlessRefused(Supplier<T> read) {
        try {
            return Optional.of(read.get());
        } catch (Failure refused) {
            return Optional.empty();
        }
    }

    /** The quotes of JSON are written as apostrophes. */
    private static Stream<byte[]> seeds(String... texts) {
        return Stream.of(texts).map(text -> text.replace('\'', '"').getBytes(UTF_8));
    }

    private static byte[] resource(String name) {
        try (InputStream bytes = ParsersFuzzTest.class.getResourceAsStream("/" + name)) {
            return bytes.readAllBytes();
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    private static Optional<JsonNode> json(byte[] bytes) {
        try {
            return Optional.of(JSON.readTree(bytes));
        } catch (IOException notJson) {
            return Optional.empty();
        }
    }

    private static <T> void assertReadsBack(LogFormat<T> format, T record) {
        assertEquals(record, format.readIntact(format.line(record).stripTrailing()));
    }

    static Stream<byte[]> values() {
        return seeds("1.5Gi", "500m", "12e-4", "1h30m", "0-3,8", "1000e99", "0.1Mi", "1e999999999", "0-2000000000");
    }

    @MethodSource
    @FuzzTest
    void values(byte[] bytes) {
        String text = new String(bytes, UTF_8);
        for (Function<String, ?> parser : List.<Function<String, ?>>of(
                Quantity::parse, Quantity::parseCpu, Quantity::parseMemory, Quantity::parseCount, IdSet::parse)) {
            unlessRefused(() -> parser.apply(text))
                    .ifPresent(value -> assertEquals(value, parser.apply(value.toString())));
        }
        unlessRefused(() -> Durations.parse(text))
                .ifPresent(
                        time -> assertEquals(time, Durations.parse(time.getSeconds() + "s" + time.getNano() + "ns")));
    }

    static Stream<byte[]> manifests() {
        return Stream.concat(
                Stream.of(resource("samples/kubectl.yaml")),
                seeds("""
                kind: Job
                metadata: {name: a}
                spec:
                  parallelism: 2
                  template:
                    metadata:
                      annotations:
                        ullage.io/addresses: 10.0.0.7, fd00::7
                        katalyst.kubewharf.io/cpu_enhancement: '{cpuset_pool: p, suppression_tolerance_rate: 1.5}'
                    spec:
                      overhead: {cpu: 1m}
                      resources: {limits: {memory: 4Gi}}
                      initContainers: [&c {name: i, restartPolicy: Always, resources: {requests: {cpu: 999}}}]
                      containers: [{<<: *c, name: m}, {name: n, resources: {limits: {hugepages-2Mi: 4Mi, x.io/y: 1}}}]
                """, "--- !!map\n? 'a\\x41\\U00000041'\n: >+\n  b\n...\n%TAG !e! tag:%41\n--- !e!a &a [*a]"));
    }

    @MethodSource
    @FuzzTest
    void manifests(byte[] bytes) {
        unlessRefused(() -> new Manifests()
                        .add("f", new ByteArrayInputStream(bytes))
                        .contents()
                        .pods())
                .stream()
                .flatMap(pods -> pods.stream().limit(3))
                .forEach(pod ->
                        assertReadsBack(ALLOCATIONS, AllocationFormat.Entry.of(new Allocation(pod, Grant.NONE, null))));
    }

    static Stream<byte[]> settings() {
        return Stream.concat(Stream.of(resource("samples/settings.yaml")), seeds("""
                evictionHard: {memory.available: 5%}
                qosReserved: {memory: 50%}
                reservedMemory: [{numaNode: 0, limits: {memory: 1Gi}}]
                cpuManagerPolicyOptions: {full-pcpus-only: true}
                network: {classIds: {shared: 7}, nics: {ns/eth0: {speedMbps: 10}}, egressCapacityRate: .5}
                """));
    }

    @MethodSource
    @FuzzTest
    void settings(byte[] bytes) {
        unlessRefused(() -> SettingsFile.parse("f", new ByteArrayInputStream(bytes)));
        unlessRefused(() -> KubeletFile.parse("f", new ByteArrayInputStream(bytes), 8));
    }

    static Stream<byte[]> storedFiles() {
        return Stream.of(
                        "1/recording",
                        "2/allocations",
                        "2/booked",
                        "2/events",
                        "2/shaped",
                        "1/journal",
                        "3/allocations",
                        "3/journal")
                .map(name -> resource("version-" + name + ".log"));
    }

    /** With the right checksums, which no fuzzer would find. */
    private static String resealed(byte[] bytes) {
        return new String(bytes, UTF_8)
                .lines()
                .map(line -> "%08x %s\n".formatted(LogFormat.computedChecksum(line), LogFormat.payload(line)))
                .collect(Collectors.joining());
    }

    private static <T> void assertRecordsReadBack(LogFormat<T> format, String text) {
        unlessRefused(() -> format.parse("f", text.getBytes(UTF_8)))
                .ifPresent(contents -> contents.records().forEach(record -> assertReadsBack(format, record)));
    }

    @MethodSource
    @FuzzTest
    void storedFiles(byte[] bytes) {
        String text = resealed(bytes);
        for (LogFormat<?> format : List.of(ALLOCATIONS, new JournalFormat(), new EventFormat(), Recordings.FORMAT)) {
            assertRecordsReadBack(format, text);
        }
        unlessRefused(() -> {
            try {
                return Recordings.read("f", new BufferedReader(new StringReader(text)), sample -> {});
            } catch (IOException e) {
                throw new AssertionError(e);
            }
        });
    }

    static Stream<byte[]> checkpoints() {
        return Stream.concat(
                Stream.of(resource("version-2/allocations.log")),
                seeds(
                        "{'policyName':'static','defaultCpuSet':'0-1','entries':{'u':{'a':'2-3','b':'3'}},'checksum':0}",
                        "{'policyName':'Static','machineState':{'0':{'numberOfAssignments':1,'memoryMap':{'memory':{'total':9}},'cells':[0]}},'entries':{'u':{'a':[{'numaAffinity':[0],'type':'memory','size':2097152}]}},'checksum':1}",
                        "{'Data':{'PodDeviceEntries':[{'PodUID':'u','ContainerName':'a','ResourceName':'x.io/y','DeviceIDs':{'0':['d'],'-1':['e']},'AllocResp':'Cv8='}],'RegisteredDevices':{'x.io/y':['d']}},'Checksum':1}",
                        "{'policyName':'static','machineState':{'eth0':{'egress_state':{'Free':1},'pod_entries':{}}},'pod_entries':{'u':{'a':{'pod_name':'p','egress':5,'ingress':5,'if_name':'eth0','numa_node':'0','labels':{'k':'v'}}}},'checksum':1}"));
    }

    /** Imported whatever its checksum, which no fuzzer would get right. */
    @MethodSource
    @FuzzTest
    void checkpoints(byte[] bytes) {
        unlessRefused(() -> CheckpointImporter.of(List.of(Checkpoint.parse("f", bytes))))
                .ifPresent(all -> all.forEach(each -> assertReadsBack(ALLOCATIONS, AllocationFormat.Entry.of(each))));
    }

    static Stream<byte[]> apiPods() {
        return seeds("""
                {'metadata': {'uid': 'u', 'name': 'a', 'annotations': {'ullage.io/qos': 'dedicated',
                  'ullage.io/placement':
                  '{\\'version\\':1,\\'podUid\\':\\'u\\',\\'node\\':\\'n\\',\
                \\'containers\\':{\\'m\\':{\\'node-0\\':{\\'cpu\\':\\'2\\'}}}}'}},
                 'spec': {'nodeName': 'n', 'containers': [{'name': 'm', 'resources': {'limits': {'cpu': '2',
                  'memory': '1Gi'}}}]},
                 'status': {'podIPs': [{'ip': '10.0.0.7'}], 'containerStatuses': [{'name': 'm', 'containerID':
                  'c://1'}]}}
                """, """
                {'metadata': {'uid': 'u', 'name': 'a', 'annotations': {'limits.ullage.io/m': 'cpu=1,memory=1Gi',
                  'katalyst.kubewharf.io/memory_enhancement': '{numa_binding: true}'}},
                 'spec': {'resourceClaims': [{'name': 'c', 'resourceClaimName': 'd'}], 'overhead': {'cpu': '1m'},
                  'initContainers': [{'name': 'i', 'restartPolicy': 'Always', 'resources': {'claims': [{'name':
                  'c'}]}}],
                  'containers': [{'name': 'm', 'resources': {'limits': {'ullage.io/reclaimed-millicpu': '500'}}}]}}
                """);
    }

    @MethodSource
    @FuzzTest
    void apiPods(byte[] bytes) {
        json(bytes).flatMap(object -> unlessRefused(() -> ApiPod.read(object))).ifPresent(pod -> {
            pod.placement().ifPresent(placement -> {
                placement.byZone(pod.pod().resources());
                placement.numaAssignment(pod.pod());
            });
            unlessRefused(pod::onNode);
        });
    }

    static Stream<byte[]> topologyObjects() {
        return seeds("""
                {'topologyPolicies': ['RestrictedPodLevel'],
                 'attributes': [{'name': 'ullage.io/allocator', 'value': '1'}, {'name': 'ullage.io/cpuUnit',
                  'value': '2'},
                  {'name': 'ullage.io/accountedPods', 'value': 'a,b'}, {'name': 'nodeTopologyPodsFingerprint',
                  'value': 'f'},
                  {'name': 'topologyManagerMaxNUMANodes', 'value': '9'},
                  {'name': 'ullage.io/validUntil', 'value': '2026-01-01T00:00:00Z'}],
                 'zones': [{'name': 'node-0', 'type': 'Node', 'costs': [{'name': 'node-1', 'value': 20}],
                  'resources': [{'name': 'cpu', 'capacity': '8', 'allocatable': '7500m', 'available': '1e3'}]}]}
                """);
    }

    @MethodSource
    @FuzzTest
    void topologyObjects(byte[] bytes) {
        json(bytes).ifPresent(object -> {
            unlessRefused(() -> NrtCodec.validUntil(object));
            unlessRefused(() -> NrtCodec.read(object))
                    .ifPresent(topology ->
                            assertEquals(topology, NrtCodec.read(NrtCodec.write("n", topology, Instant.EPOCH))));
        });
    }
}
