package io.ullage.harness;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.harness.cluster.ControlPlane;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Random workloads of every built-in kind, most of them valid, with the odd values that real manifests have. */
final class ManifestGenerator {
    static final List<String> KINDS = List.of(
            "v1/Pod",
            "v1/ReplicationController",
            "apps/v1/Deployment",
            "apps/v1/ReplicaSet",
            "apps/v1/StatefulSet",
            "apps/v1/DaemonSet",
            "batch/v1/Job",
            "batch/v1/CronJob");

    /**
     * @param collection where an API server takes it
     * @param pods how many a cluster of one node would run
     */
    record Manifest(String collection, ObjectNode object, int pods) {}

    private final SplittableRandom random;

    ManifestGenerator(long seed) {
        random = new SplittableRandom(seed);
    }

    private String anyOf(String... choices) {
        return choices[random.nextInt(choices.length)];
    }

    /** One of the choices, or more often nothing. */
    private String rarely(int oneIn, String... choices) {
        return random.nextInt(oneIn) == 0 ? anyOf(choices) + ", " : "";
    }

    Manifest next(int number) {
        String type = KINDS.get(random.nextInt(KINDS.size()));
        String version = type.substring(0, type.lastIndexOf('/'));
        String kind = type.substring(version.length() + 1);
        int pods = random.nextInt(4);
        String template = "template: {metadata: {labels: {a: b}, %s}, spec: {restartPolicy: %s, %s}}"
                .formatted(annotations(), version.startsWith("batch") ? "Never" : "Always", podSpec());
        String selected = "selector: {matchLabels: {a: b}}, " + template;
        String spec = "replicas: " + pods + ", ";
        switch (kind) {
            case "Pod", "DaemonSet" -> {
                spec = kind.equals("Pod") ? podSpec() : selected;
                pods = 1;
            }
            case "Job", "CronJob" -> {
                int completions = random.nextInt(4);
                boolean suspended = random.nextInt(6) == 0;
                spec = "parallelism: %d, completions: %d, %s".formatted(pods, completions, template);
                spec = "suspend: " + suspended + ", "
                        + (kind.equals("Job") ? spec : "schedule: '@daily', jobTemplate: {spec: {" + spec + "}}");
                pods = suspended ? 0 : Math.min(pods, completions);
            }
            case "ReplicationController" -> spec += template;
            case "StatefulSet" -> spec += rarely(2, "ordinals: {start: 7}") + selected;
            default -> spec += selected;
        }
        String name = anyOf(
                "name: w" + number,
                "name: w" + number + anyOf(".x", "-1", "-" + "x".repeat(40), "x".repeat(253 - ("w" + number).length())),
                "generateName: " + anyOf("w-", "w", "w-" + "x".repeat(80)));
        String metadata = name + ", " + rarely(8, "uid: Not_A_Uid", "uid: ''", "uid: shared") + annotations();
        return new Manifest(
                "/%s/%s/namespaces/default/%ss"
                        .formatted(version.equals("v1") ? "api" : "apis", version, kind.toLowerCase(Locale.ROOT)),
                ControlPlane.json("{apiVersion: %s, kind: %s, metadata: {%s}, spec: {%s}}"
                        .formatted(version, kind, metadata, spec)),
                pods);
    }

    private String annotations() {
        return rarely(
                10,
                "annotations: {ullage.io/qos: " + anyOf("reclaimed", "dedicated", "system", "gold", "''") + "}",
                "annotations: {ullage.io/pools: a}",
                "annotations: {katalyst.kubewharf.io/cpu_enhancement: '{'}",
                "annotations: {kind: x, prometheus.io/scrape: 'true'}");
    }

    private String podSpec() {
        return "containers: [" + containers("c", random.nextInt(40) == 0 ? 65 : 1 + random.nextInt(2)) + "], "
                + rarely(4, "initContainers: [" + containers("i", 1 + random.nextInt(2)) + "]")
                + rarely(6, resources(false))
                + rarely(12, "overhead: {" + amounts(true) + "}")
                + rarely(8, "priorityClassName: system-node-critical", "priorityClassName: ''", "priority: 0")
                + rarely(6, "terminationGracePeriodSeconds: " + anyOf("0", "-1", "600", "9999999999"))
                + rarely(8, "nodeSelector: {kind: x}", "hostNetwork: true", "preemptionPolicy: PreemptLowerPriority")
                + "resourceClaims: [{name: gpu, resourceClaimName: gpu}]";
    }

    private String containers(String prefix, int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> "{name: " + prefix + i + ", "
                        + (prefix.equals("i") ? rarely(2, "restartPolicy: Always") : "")
                        + rarely(8, "resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]")
                        + (count > 2 ? "" : rarely(1, resources(true)))
                        + "image: none}")
                .collect(Collectors.joining(", "));
    }

    private String resources(boolean ofContainer) {
        String amounts = amounts(ofContainer);
        return "resources: {"
                + (ofContainer ? rarely(25, "claims: [{name: gpu}]") : "")
                + anyOf(
                        "",
                        "limits: {%s}".formatted(amounts),
                        "requests: {%s}".formatted(amounts),
                        "requests: {%1$s}, limits: {%1$s}".formatted(amounts),
                        "requests: {%s}, limits: {%s}"
                                .formatted(rarely(1, "cpu: 1m", "memory: '0'", "kubernetes.io/a: 0"), amounts))
                + "}";
    }

    private String amounts(boolean ofContainer) {
        String cpu = random.nextInt(6) > 0
                ? anyOf("1", "2", "100m", "0.5", "'0'")
                : anyOf("'.5'", "'1.'", "'+1'", "1u", "'1e-3'", "100M", "1Gi", "null", "m", "-1", "'1e100'", "'-0'");
        String memory = random.nextInt(6) > 0
                ? anyOf("1Gi", "64M", "1.1Gi", "1288490188800m", "129e6")
                : anyOf("100m", "512", "1Ki", "0.1", "'0'", "8Ei", "Mi", "1GB", "1n", "'1E3'");
        return rarely(1, "cpu: " + cpu, "memory: " + memory, "cpu: " + cpu + ", memory: " + memory)
                + rarely(8, "hugepages-2Mi: 4Mi", "hugepages-2M: 4M", "hugepages-2097152: 2Mi", "hugepages-1Gi: '0'")
                + (ofContainer
                        ? rarely(
                                4,
                                "ephemeral-storage: " + anyOf("1Gi", "100m", "1.5"),
                                "example.com/gpu: " + anyOf("0", "1", "1000m", "1k", "0.9999", "0.5"),
                                anyOf("kubernetes.io/a", "alpha.kubernetes.io/nvidia-gpu") + ": "
                                        + anyOf("0", "1500m", "1Gi"),
                                "hugepages-x.io/y: 1",
                                "ullage.io/reclaimed-memory: " + anyOf("1Gi", "512"),
                                "ullage.io/reclaimed-millicpu: 1, resource.katalyst.kubewharf.io/reclaimed_millicpu: 1")
                        : "");
    }
}
