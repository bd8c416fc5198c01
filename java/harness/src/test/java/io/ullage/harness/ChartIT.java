package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.AgentLease;
import io.ullage.harness.cluster.ChartRelease;
import io.ullage.harness.cluster.ControlPlane;
import io.ullage.kubeclient.ApiServer;
import io.ullage.kubernetes.node.NodePatcher;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** The chart on the oldest and the newest API server, with their own controllers. No kubelet runs its pods. */
@Timeout(300)
@ParameterizedClass
@EnumSource(ControlPlane.Version.class)
class ChartIT {
    private static final String VALUES = """
            pools: [{name: canary, nodeSelector: {pool: canary}, lending: true}]
            reclaim: {rules: [{name: spark, podSelector: {matchLabels: {spark-role: executor}}}]}
            scheduler: {enabled: true, image: none}
            commonLabels: {team: platform}
            podAnnotations: {note: 'a: b'}
            extraEnv: [{name: TZ, value: UTC}]
            updateStrategy: {type: OnDelete}
            affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [
              {matchFields: [{key: metadata.name, operator: NotIn, values: [n2]}]}]}}}
            """;

    private static Sandbox box;
    private static ControlPlane plane;
    private static ChartRelease release;
    private static String notes;

    @Parameter
    ControlPlane.Version version;

    @BeforeParameterizedClassInvocation
    static void install(ControlPlane.Version version) throws IOException {
        if (ControlPlane.isAvailable()) {
            box = new Sandbox(null);
            plane = new ControlPlane(box, version);
            plane.tell("start controller-manager");
            plane.addNode("n1", 2);
            plane.addNode("n2", 2);
            release = new ChartRelease(box, plane, "ullage");
            notes = release.install(VALUES);
            release.startController(Sandbox.freePort());
        }
    }

    @BeforeEach
    void needsKubernetes() {
        assumeTrue(ControlPlane.isAvailable(), ControlPlane.REQUIREMENT);
    }

    @AfterParameterizedClassInvocation
    static void close() {
        CloseHelper.closeAll(plane, box);
    }

    @Test
    void itsPodsAreAdmittedUnderTheRuleOfGkeAndWhatTheVersionLacksIsNamed() {
        eventually(() -> assertThat(plane.api
                        .get("/api/v1/namespaces/ullage/pods?labelSelector=team%3Dplatform")
                        .body()
                        .path("items"))
                .allSatisfy(pod -> assertThat(pod.toString()).contains("\"note\":\"a: b\"", "\"value\":\"UTC\""))
                .extracting(pod ->
                        pod.at("/metadata/labels/app.kubernetes.io~1component").asText())
                .containsExactlyInAnyOrder("agent", "controller", "controller", "scheduler"));

        boolean isOld = version == ControlPlane.Version.V1_30;
        assertThat(notes).contains("These pools lend: canary.");
        assertThat(List.of(
                        notes.contains("a webhook applies"),
                        notes.contains("(DRA) are off"),
                        plane.api
                                .get("/apis/resource.k8s.io/v1/deviceclasses/cpu.ullage.io")
                                .isGone()))
                .containsOnly(isOld);
    }

    @Test
    void convertsEachCaseInEachKindOfNamespace() throws IOException {
        var cases = new ConversionCases(plane);
        cases.makeNamespaces();
        cases.check();
    }

    @Test
    void allowsASecondReleaseOfTheSameNameAndRefusesAMisspeltSetting() throws IOException {
        var second = new ChartRelease(box, plane, "second");
        Sandbox.Outcome refused =
                second.tryInstall("pools: [{name: a, nodeSelector: {a: b}, config: {guard: {intervall: 1s}}}]");
        assertThat(refused.err()).contains("intervall");
        assertThat(plane.api
                        .get("/apis/apps/v1/namespaces/second/daemonsets/ullage")
                        .isGone())
                .isTrue();

        assertThat(second.install("nodeSelector: {a: b}\nscheduler: {enabled: true, image: none, name: second}"))
                .contains("only observes");
    }

    @Test
    void anAgentReachesOnlyItsOwnNode() throws IOException {
        Stream.of("n1", "n2")
                .forEach(node ->
                        eventually(() -> plane.add(ControlPlane.pod(node, "{}", "spec: {nodeName: " + node + "}"))));
        try (var agent = new ApiServer(release.agentKubeconfig("n1"))) {
            String dry = "?dryRun=All";
            List<Function<String, ApiServer.Reply>> writes = List.of(
                    node -> agent.merge(
                            "/api/v1/nodes/" + node + dry,
                            ControlPlane.json("spec: {taints: [{key: a, effect: NoSchedule}]}")),
                    node -> agent.merge(
                            "/api/v1/nodes/" + node + "/status" + dry,
                            ControlPlane.json("status: {capacity: {a.io/b: 1}}")),
                    node -> agent.post(
                            ControlPlane.PODS + "/" + node + "/eviction" + dry,
                            ControlPlane.json(
                                    "{apiVersion: policy/v1, kind: Eviction, metadata: {name: " + node + "}}")),
                    node -> agent.delete(ControlPlane.PODS + "/" + node + dry),
                    node -> agent.merge(
                            ControlPlane.PODS + "/" + node + "/status" + dry,
                            ControlPlane.json("status: {message: a}")),
                    node -> agent.post(
                            AgentLease.collectionIn("ullage") + dry,
                            ControlPlane.json("metadata: {name: " + node + "}")),
                    node -> agent.post(
                            "/api/v1/namespaces/default/events" + dry,
                            ControlPlane.json(
                                    "{metadata: {name: a}, involvedObject: {namespace: default}, source: {host: " + node
                                            + "}}")));

            for (var write : writes) {
                eventually(() -> assertThat(write.apply("n2").message()).contains("the agent on n1 may"));
                write.apply("n1").require("write what is its own");
            }
            assertThat(agent.merge("/api/v1/nodes/n1", ControlPlane.json("metadata: {labels: {pool: canary}}"))
                            .message())
                    .contains("may change no label");
        }
    }

    @Test
    void aNodeWhoseAgentIsSilentShowsItAndOffersNothing() throws IOException {
        plane.api
                .merge(
                        "/api/v1/nodes/n2/status",
                        ControlPlane.json("status: {capacity: {%1$s: 900}, allocatable: {%1$s: 900}}"
                                .formatted(Resources.RECLAIMED_CPU)))
                .require("offer");
        var report = new AgentLease.Report("default", true, "0", AgentLease.Figures.NONE, null);
        plane.api
                .post(
                        AgentLease.collectionIn("ullage"),
                        new AgentLease("n2", Instant.now(), Duration.ofSeconds(1), report).toJson())
                .require("report once");

        eventually(() -> assertThat(
                        plane.api.get("/api/v1/nodes/n2").body().path("status").toString())
                .contains(NodePatcher.AGENT_READY, "Silent")
                .doesNotContain(Resources.RECLAIMED_CPU));
        assertThat(box.ullage("cluster", "--kubeconfig", plane.kubeconfig.toString())
                        .out())
                .containsPattern("n2 +default +stale");
    }
}
