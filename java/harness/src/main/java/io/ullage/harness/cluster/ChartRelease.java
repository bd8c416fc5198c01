package io.ullage.harness.cluster;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.ullage.harness.Sandbox;
import io.ullage.kubeclient.ApiServer;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;

/** A release of the chart, in a namespace of its name. No kubelet runs its pods, so this starts them as processes. */
public final class ChartRelease {
    public static final Path CHART = Sandbox.CHECKOUT.resolve("deploy/helm/ullage");

    private final Sandbox box;
    private final ControlPlane plane;
    private final String namespace;

    public ChartRelease(Sandbox box, ControlPlane plane, String namespace) {
        this.box = box;
        this.plane = plane;
        this.namespace = namespace;
    }

    /** Installs or upgrades, and returns how Helm ended. */
    public Sandbox.Outcome tryInstall(String values) throws IOException {
        Path file = Files.writeString(box.directory.resolve("values.yaml"), "image: none\n" + values);
        return box.finish(
                ControlPlane.program("helm"),
                "upgrade",
                "--install",
                "ullage",
                CHART.toString(),
                "--kubeconfig",
                plane.kubeconfig.toString(),
                "-n",
                namespace,
                "--create-namespace",
                "-f",
                file.toString());
    }

    /** Returns the chart's notes. */
    public String install(String values) throws IOException {
        Sandbox.Outcome outcome = tryInstall(values);
        if (outcome.status() != 0) {
            throw new IOException(outcome.err());
        }
        return outcome.out();
    }

    /** The values that lead an agent to a {@link FakeContainerd}. */
    public String placesOfFakeRuntime() {
        return "kubeletDir: %1$s/kubelet\nnriDir: %1$s\n".formatted(box.directory);
    }

    /** Returns a kubeconfig with the token that a kubelet would give the agent on that node. */
    public Path agentKubeconfig(String node) throws IOException {
        String pod = "agent-" + node;
        plane.api
                .keep(
                        "/api/v1/namespaces/" + namespace + "/pods",
                        ControlPlane.pod(pod, "{}", "spec: {serviceAccountName: ullage, nodeName: " + node + "}"))
                .require("make the agent's pod");
        return kubeconfigOf(
                pod,
                plane.kubectl(
                        "-n",
                        namespace,
                        "create",
                        "token",
                        "ullage",
                        "--bound-object-kind=Pod",
                        "--bound-object-name=" + pod));
    }

    private Path kubeconfigOf(String name, String token) throws IOException {
        return Files.writeString(
                plane.kubeconfig.resolveSibling(name + ".conf"),
                Files.readString(plane.kubeconfig).replaceFirst("token: \"\\w+\"", "token: " + token.strip()));
    }

    /** The options of {@code serve} and {@code restore} on that node. */
    public String[] agentOptions(String node) throws IOException {
        return new String[] {
            "--kubernetes",
            "--kubeconfig",
            agentKubeconfig(node).toString(),
            "--node-name",
            node,
            "--settings-map",
            namespace + "/ullage"
        };
    }

    /** Starts it with the chart's rights and certificate, and leads the webhooks to it. Returns once it is ready. */
    public Process startController(int port) throws IOException {
        Path rights =
                kubeconfigOf("controller", plane.kubectl("-n", namespace, "create", "token", "ullage-controller"));
        List<String> words = new ArrayList<>(List.of(
                Sandbox.LAUNCHER,
                "controller",
                "--kubeconfig",
                rights.toString(),
                "--namespace",
                namespace,
                "--listen",
                "127.0.0.1:" + port));
        ApiServer.Reply secret = plane.api.get("/api/v1/namespaces/" + namespace + "/secrets/ullage-controller");
        if (secret.isOk()) {
            words.addAll(List.of(
                    "--tls-cert",
                    save(secret.body(), "tls.crt").toString(),
                    "--tls-key",
                    save(secret.body(), "tls.key").toString()));
            leadWebhooksTo(port);
        }
        Path log = box.directory.resolve("controller.log");
        Process controller = box.start(box.command(words.toArray(String[]::new)).redirectError(log.toFile()));
        if (!Polling.until(
                Duration.ofMinutes(1), () -> KernelFiles.read(log).orElse("").contains("ready, on"))) {
            throw new IOException("the controller did not start: " + Files.readString(log));
        }
        return controller;
    }

    private Path save(JsonNode secret, String key) throws IOException {
        return Files.write(
                box.directory.resolve(key),
                Base64.getDecoder().decode(secret.path("data").path(key).asText()));
    }

    /** The API server still checks the certificate against the name of the Service. */
    private void leadWebhooksTo(int port) {
        plane.api
                .merge(
                        "/api/v1/namespaces/" + namespace + "/services/ullage-controller",
                        ControlPlane.json("spec: {type: ExternalName, externalName: localhost}"))
                .require("lead the Service here");
        String path = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/ullage." + namespace;
        JsonNode configuration = plane.api.get(path).require("read the webhooks");
        configuration.findValues("service").forEach(service -> ((ObjectNode) service).put("port", port));
        plane.api.merge(path, configuration).require("lead the webhooks here");
    }
}
