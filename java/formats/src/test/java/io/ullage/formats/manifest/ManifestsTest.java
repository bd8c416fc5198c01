package io.ullage.formats.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.failure.Failure;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.NetworkOptions;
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

    private static Manifests.Contents read(byte[] bytes) {
        return new Manifests().add("p.yaml", new ByteArrayInputStream(bytes)).contents();
    }

    private static Manifests.Contents read(String text) {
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

        Manifests.Contents manifests = read("""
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
        memory     | cpu              | p.yaml:8: spec.containers[0].resources.limits.cpu: it is set twice
        cpu: 2     | cpus: 2          | p.yaml:8: spec.containers[0].resources.limits.cpus: there is no resource 'cpus'
        limits     | limit            | p.yaml:8: spec.containers[0].resources.limit: no such setting; the nearest is 'limits'
        image      | resource         | p.yaml:6: spec.containers[0].resource: no such field; the nearest is 'resources'
        image      | requests         | p.yaml:6: spec.containers[0].requests: it belongs under 'resources:'
        containers | container        | p.yaml:4: spec.container: no such field; the nearest is 'containers'
        name: db   | name: ../db      | p.yaml:2: metadata.name: the name '../db' is not valid
        name: db   | uid: db          | p.yaml:2: metadata.name: it is missing
        name: db   | generateName: D  | p.yaml:2: metadata.generateName: 'D' cannot start a name
        cpu: 2     | x.io/y: 0.5      | p.yaml:8: spec.containers[0].resources.limits.x.io/y: '0.5' is not a whole number
        cpu: 2     | cpu: -2          | p.yaml:8: spec.containers[0].resources.limits.cpu: '-2' is negative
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
                        .contents()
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
        assertThat(refusalOf(job.formatted(10_001, "{name: c}"))).contains("more than 10000 pods");
        assertThat(refusalOf(job.formatted(1, many(65, "{name: c%d}")))).contains("64 containers");
        assertThat(refusalOf(CLEAN.replace("cpu: 2", many(64, "x.io/r%d: 1")))).contains("64 resources");
    }

    private static String refusalOf(String text) {
        List<Manifests.Entry> entries = read(text).entries();
        assertThat(entries).hasSize(1);
        return entries.get(0).refusal().reason() + " "
                + entries.get(0).refusal().message();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        1Gi       | 100m                   | Invalid p.yaml:8: spec.containers[0].resources.limits.memory: nothing can run within
        1Gi       | 512                    | Invalid p.yaml:8: spec.containers[0].resources.limits.memory: nothing can run within
        1Gi       | Gi                     | Invalid p.yaml:8: spec.containers[0].resources.limits.memory: 'Gi' is not a quantity
        cpu: 2    | cpu: 2M                | Invalid p.yaml:8: spec.containers[0].resources.limits.cpu: '2M' is a million CPUs
        cpu: 2    | cpu: 1.5               | Invalid p.yaml:4: spec: a dedicated workload needs a whole number of CPUs
        dedicated | gold                   | Invalid p.yaml:2: metadata.annotations.ullage.io/qos: there is no level 'gold'
        io/qos    | io/QoS                 | Invalid p.yaml:2: metadata.annotations.ullage.io/QoS: no such field
        cpu: 2    | kubernetes.io/a: 1500m | OutOfkubernetes.io/a p.yaml:8: spec.containers[0].resources.limits.kubernetes.io/a: this node
        cpu: 2    | hugepages-2M: 4M       | OutOfhugepages-2M p.yaml:8
        limits: {cpu: 2, memory: 1Gi} | claims: [{name: gpu}] | Invalid p.yaml:8: spec.containers[0].resources.claims: resource claims need
        """)
    void whatAClusterAcceptsRefusesOnlyItsOwnPod(String right, String odd, String refusal) {
        assertThat(refusalOf(CLEAN.replace(right, odd))).startsWith(refusal);
    }

    @ParameterizedTest
    @CsvSource({"100m, 1, thousandths of a byte", "512, 512, add a unit"})
    void aTinyRequestIsTakenAsAClusterTakesItAndPointedOut(String text, long bytes, String note) {
        Manifests.Contents contents =
                read(CLEAN.replace("limits: {cpu: 2, memory: 1Gi}", "requests: {cpu: 2, memory: " + text + "}"));

        assertThat(contents.pods().get(0).resources().request("memory")).isEqualTo(bytes);
        assertThat(contents.notes())
                .singleElement()
                .asString()
                .startsWith("p.yaml:8")
                .contains(note);
    }

    /** Objects are separated by semicolons. Each is its kind, its metadata, its spec, and any more members. */
    private static Manifests.Contents readShort(String objects) {
        String containers = "containers: [{name: c}]";
        return read(Stream.of(objects.split(";"))
                .map(object -> (object + "~~~").split("~", -1))
                .map(parts -> "{kind: %s, metadata: {%s}, spec: {%s}, %s}".formatted((Object[]) parts))
                .collect(Collectors.joining("\n---\n"))
                .replaceAll("OF (\\w+) ([\\w-]+)", "ownerReferences: [{kind: $1, name: $2, controller: true}]")
                .replace("PODS", "template: {spec: {" + containers + "}}")
                .replace("POD", containers));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
        one on each node         | DaemonSet ~ name: a ~ PODS | a
        a ReplicaSet             | ReplicaSet ~ name: a ~ replicas: 2, PODS | a a-1
        its forerunner           | ReplicationController ~ name: a ~ PODS | a
        one run of a CronJob     | CronJob ~ name: a ~ jobTemplate: {spec: {parallelism: 3, completions: 2, PODS}} | a a-1
        unless it is suspended   | CronJob ~ name: a ~ suspend: true, jobTemplate: {spec: {PODS}} |
        a suspended Job          | Job ~ name: a ~ suspend: yes, PODS |
        completions alone        | Job ~ name: a ~ completions: 5, PODS | a
        the completions left     | Job ~ name: a ~ parallelism: 100000, completions: 5, PODS ~ status: {succeeded: 3} | a a-1
        a Job that has failed    | Job ~ name: a ~ PODS ~ status: {conditions: [{type: Failed, status: 'True'}]} |
        and one that has not     | Job ~ name: a ~ PODS ~ status: {conditions: [{type: Failed, status: 'False'}]} | a
        finished pods            | Pod ~ name: a ~ POD ~ status: {phase: Succeeded}; Pod ~ name: b ~ POD ~ status: {phase: Pending} | b
        a gated pod              | Pod ~ name: a ~ POD, schedulingGates: [{name: x.io/y}] |
        paused from the start    | Deployment ~ name: a ~ paused: true, PODS |
        paused later             | Deployment ~ name: a ~ paused: true, PODS ~ status: {replicas: 1} | a
        the first ordinal        | StatefulSet ~ name: a ~ replicas: 2, ordinals: {start: 2147483647}, PODS | a-2147483647 a-2147483648
        numbers as kubectl's     | Deployment ~ name: a ~ replicas: 2.0, PODS; Job ~ name: b ~ parallelism: 0x2, PODS | a a-1 b b-1
        a foreign namesake       | Job ~ name: a ~ tasks: [] ~ apiVersion: batch.volcano.sh/v1alpha1; Pod ~ name: a ~ POD | a
        a foreign list           | AllowList ~ name: a ~ ~ apiVersion: x.io/v1, items: [1], kinds: 2 |
        an old group             | Deployment ~ name: a ~ PODS ~ apiVersion: extensions/v1beta1 | a
        a dump counts once       | Pod ~ name: a-1-x, OF ReplicaSet a-1 ~ POD; ReplicaSet ~ name: a-1, OF Deployment a ~ PODS; Deployment ~ name: a ~ PODS | a
        an owner that is absent  | Pod ~ name: a-x, OF ReplicaSet a ~ POD | a-x
        the later version        | Deployment ~ name: a ~ replicas: 3, PODS; Deployment ~ name: a ~ PODS | a
        namesakes                | Job ~ name: a ~ parallelism: 2, PODS; Deployment ~ name: a ~ PODS | a-job a-job-1 a
        a real name comes first  | Deployment ~ name: a ~ replicas: 2, PODS; Pod ~ name: a-1 ~ POD | a-deployment a-deployment-1 a-1
        the other name is taken  | Job ~ name: a ~ PODS; Pod ~ name: a ~ POD; DaemonSet ~ name: a-job ~ PODS | a-job2 a a-job
        namespaces keep apart    | Job ~ name: a, namespace: n ~ PODS; Deployment ~ name: a ~ PODS | a a
        a uid that is copied     | Pod ~ name: a, uid: u ~ POD; Pod ~ name: b, uid: u ~ POD; Pod ~ name: c, uid: _ ~ POD | a b c
        """)
    void givesThePodsThatAClusterWouldRun(String behaviour, String objects, String names) {
        Manifests.Contents contents = readShort(objects);

        assertThat(contents.pods().stream().map(Pod::name).collect(Collectors.joining(" ")))
                .isEqualTo(names == null ? "" : names);
        assertThat(contents.entries()).allMatch(entry -> entry.refusal() == null);
        assertThat(contents.pods()).map(Pod::uid).doesNotHaveDuplicates();
        assertThat(contents.pods().size() + contents.notes().size())
                .as("nothing goes unmentioned")
                .isGreaterThanOrEqualTo(objects.split(";").length);
    }

    @Test
    void generatedNamesAreValidDistinctAndTheSameEachTime() {
        String objects = "Job ~ generateName: a- ~ parallelism: 2, PODS;".repeat(3)
                + "Pod ~ name: '', generateName: a- ~ POD; Deployment ~ name: %s ~ replicas: 2, PODS"
                        .formatted("a-" + "b".repeat(251));

        assertThat(readShort(objects).pods())
                .isEqualTo(readShort(objects).pods())
                .map(Pod::name)
                .hasSize(9)
                .doesNotHaveDuplicates()
                .allMatch(name -> name.startsWith("a-"));
    }

    @Test
    void aMistakeInADaemonSetRefusesOnlyItsPod() {
        assertThat(readShort("DaemonSet ~ name: a ~ template: {}; Pod ~ name: b ~ POD")
                        .entries())
                .map(entry -> entry.pod().name() + " "
                        + (entry.refusal() == null ? "" : entry.refusal().message()))
                .containsExactly("a p.yaml:1: spec.template.spec.containers: a pod needs at least one; add it", "b ");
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
        assertThatThrownBy(() -> read(CLEAN + "---\n" + CLEAN.replace("1Gi", "2Gi")))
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
                .isEqualTo(new ColocationOptions("data", true, 1.2));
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
                .containsOnly(new NetworkOptions(NetworkOptions.Namespace.HOST_NS, false, 7L, List.of()));
    }
}
