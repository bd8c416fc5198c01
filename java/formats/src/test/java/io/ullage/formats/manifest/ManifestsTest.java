package io.ullage.formats.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Colocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.NetworkWishes;
import io.ullage.core.workload.Pod;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ManifestsTest {
    private static final String CLEAN = """
            kind: Pod
            metadata: {name: db, annotations: {ullage.io/qos: dedicated}}
            spec:
              containers:
              - name: main
                image: any
                resources:
                  limits: {cpu: 2, memory: 1Gi}
            """;
    private static final String JSON =
            "{\n\t\"kind\": \"Pod\",\n\t\"metadata\": {\"name\": \"db\", \"namespace\": null, \"annotations\": {\"ullage.io\\/qos\": \"dedicated\"}},\n"
                    + "\t\"spec\": {\n\t\t\"containers\": [{\"name\":\"main\", \"resources\": {\"limits\": {\"cpu\": \"2000m\", \"memory\": 1073741824}}}]\n\t}\n}\n";

    private static Manifests read(byte[] bytes) {
        return new Manifests().add("p.yaml", new ByteArrayInputStream(bytes));
    }

    private static Manifests read(String text) {
        return read(text.getBytes(UTF_8));
    }

    static Stream<byte[]> spellings() {
        return Stream.concat(
                Stream.of(
                                "\uFEFF" + CLEAN.replace("\n", "\r\n"),
                                "---\n# née\n---\n" + CLEAN + "---\n",
                                CLEAN.replace("cpu: 2", "cpu: 2.0")
                                        .replace(
                                                "ullage.io/qos: dedicated",
                                                "katalyst.kubewharf.io/qos_level: dedicated_cores")
                                        .strip(),
                                "x: &small {cpu: 1, memory: 1Gi}\n"
                                        + CLEAN.replace("cpu: 2, memory: 1Gi", "<<: *small, cpu: '2'"),
                                JSON,
                                "{\"kind\": \"List\", \"items\": [" + JSON + "]}",
                                "{\"kind\": \"PodList\", \"items\": [" + JSON.replace("\"kind\": \"Pod\",", "") + "]}")
                        .map(text -> text.getBytes(UTF_8)),
                Stream.of(
                        CLEAN.getBytes(StandardCharsets.UTF_16),
                        ("\uFEFF" + CLEAN.replace("\n", "\r\n")).getBytes(StandardCharsets.UTF_16LE)));
    }

    @ParameterizedTest
    @MethodSource("spellings")
    void everySpellingGivesTheSamePod(byte[] file) {
        assertThat(read(file).pods()).hasSize(1).isEqualTo(read(CLEAN).pods());
    }

    @Test
    void takesTheTemplatesOfControllersAndNotesTheRest() {
        String template =
                "template: {spec: {priorityClassName: system-node-critical, initContainers: [{name: a, restartPolicy: Always}, {name: b}], containers: [{name: c}]}}";

        Manifests manifests = read("""
                {kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 2, %1$s}}
                ---
                {kind: Service, metadata: {name: web}}
                ---
                {kind: StatefulSet, metadata: {name: db}, spec: {%1$s}}
                ---
                {kind: Job, metadata: {name: once}, spec: {%1$s}}
                """.formatted(template));

        assertThat(manifests.pods())
                .map(Pod::fullName)
                .containsExactly("shop/web", "shop/web-1", "default/db-0", "default/once");
        assertThat(manifests.pods().get(0).containers())
                .map(Container::role)
                .containsExactly(Container.Role.SIDECAR, Container.Role.INIT, Container.Role.APP);
        assertThat(manifests.pods().get(0).priority()).isEqualTo(Pod.NODE_CRITICAL);
        assertThat(manifests.notes()).singleElement().asString().startsWith("p.yaml:3: skipped the Service 'web'");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        1Gi        | 1GB              | p.yaml:8: spec.containers[0].resources.limits.memory: '1GB' is not a quantity; write 1Gi
        1Gi        | 100m             | p.yaml:8: spec.containers[0].resources.limits.memory: '100m' means thousandths of a byte
        memory     | cpu              | p.yaml:8: spec.containers[0].resources.limits.cpu: it is set twice
        cpu: 2     | cpus: 2          | p.yaml:8: spec.containers[0].resources.limits.cpus: there is no resource 'cpus'
        limits     | limit            | p.yaml:8: spec.containers[0].resources.limit: no such setting; the nearest is 'limits'
        image      | resource         | p.yaml:6: spec.containers[0].resource: no such field; the nearest is 'resources'
        image      | requests         | p.yaml:6: spec.containers[0].requests: it belongs under 'resources:'
        containers | container        | p.yaml:4: spec.container: no such field; the nearest is 'containers'
        dedicated  | gold             | p.yaml:2: metadata.annotations.ullage.io/qos: there is no level 'gold'
        io/qos     | io/QoS           | p.yaml:2: metadata.annotations.ullage.io/QoS: no such field
        cpu: 2     | cpu: 1.5         | p.yaml:4: spec: a dedicated workload needs a whole number of CPUs
        name: db   | name: ../db      | p.yaml:2: metadata.name: the name '../db' is not valid
        name: db   | generateName: db | p.yaml:2: metadata.name: it is missing
        kind: Pod  | kind: pod        | p.yaml:1: kind: kinds are written with capitals
        kind: Pod  | kind: Pod.       | p.yaml:1: kind: 'Pod.' is not a kind
        kind: Pod  | apiVersion: v1   | p.yaml:1: kind: it is missing
        """)
    void errorsNameTheFileTheLineAndTheField(String right, String wrong, String message) {
        assertThatThrownBy(() -> read(CLEAN.replace(right, wrong)))
                .isInstanceOf(Failure.class)
                .hasMessageStartingWith(message);
    }

    @Test
    void whatKubectlPrintsGivesTheSamePod() {
        assertThat(new Manifests()
                        .add("p.yaml", getClass().getResourceAsStream("/samples/kubectl.yaml"))
                        .pods())
                .isEqualTo(
                        read(CLEAN.replace("name: db", "name: db, uid: 7d0c")).pods());
    }

    private static String many(int count, String pattern) {
        return IntStream.range(0, count).mapToObj(pattern::formatted).collect(Collectors.joining(","));
    }

    @Test
    void refusesMoreThanItsLimits() {
        String job = "{kind: Job, metadata: {name: a}, spec: {parallelism: %d, template: {spec: {containers: [%s]}}}}";
        assertThat(read(job.formatted(10_000, "{name: c}")).pods()).hasSize(10_000);
        assertThatThrownBy(() -> read(job.formatted(10_000, many(64, "{name: c%d}"))))
                .hasMessageContaining("250000 containers and requests");
        assertThatThrownBy(() -> read("{kind: SecretList, items: [" + many(10_001, "{}") + "]}"))
                .hasMessageContaining("10000 objects that are skipped");
        assertThatThrownBy(() -> read(job.formatted(1, many(65, "{name: c%d}"))))
                .hasMessageContaining("64 containers");
        assertThatThrownBy(() -> read(CLEAN.replace("cpu: 2", many(64, "x.io/r%d: 1"))))
                .hasMessageContaining("64 resources");
    }

    @Test
    void noBreakSpacesAreNamed() {
        for (String pasted : List.of(
                CLEAN.replace("kind: ", "kind:\u00a0"),
                CLEAN.replace("    resources", "\u00a0".repeat(4) + "resources"))) {
            assertThatThrownBy(() -> read(pasted)).hasMessageContaining("no-break space");
        }
    }

    @Test
    void twoPodsCannotShareAName() {
        assertThatThrownBy(() -> read(CLEAN + "---\n" + CLEAN))
                .hasMessageStartingWith("p.yaml:11: metadata.name: an earlier pod");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ullage.io/pool: data, ullage.io/numa-bound: true, ullage.io/suppression-tolerance: 1.2",
                "katalyst.kubewharf.io/cpu_enhancement: '{\"cpuset_pool\": \"data\", \"suppression_tolerance_rate\": \"1.2\"}', katalyst.kubewharf.io/memory_enhancement: '{\"numa_binding\": \"true\"}'"
            })
    void aPodNamesItsPoolInOurWordsOrKatalysts(String annotations) {
        assertThat(read(CLEAN.replace("ullage.io/qos: dedicated", annotations))
                        .pods()
                        .get(0)
                        .colocation())
                .isEqualTo(new Colocation("data", true, 1.2));
    }

    @Test
    void katalystsNetworkAnnotationsMeanTheSameAsOurs() {
        String ours = "ullage.io/namespace-type: host_ns, ullage.io/net-class-id: 7";
        String katalysts =
                "katalyst.kubewharf.io/network_enhancement: '{\"namespace_type\": \"host_ns\"}', katalyst.kubewharf.io/net_class_id: '7'";

        assertThat(Stream.of(ours, katalysts)
                        .map(annotations -> read(CLEAN.replace("ullage.io/qos: dedicated", annotations))
                                .pods()
                                .get(0)
                                .network()))
                .containsOnly(new NetworkWishes(NetworkWishes.Namespace.HOST_NS, false, 7L, List.of()));
    }
}
