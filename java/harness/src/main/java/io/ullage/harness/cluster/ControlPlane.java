package io.ullage.harness.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import io.ullage.formats.kubernetes.NrtCodec;
import io.ullage.harness.Sandbox;
import io.ullage.kubeclient.ApiServer;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** etcd and kube-apiserver, with the chart's CRD. They end with this object, or with this process. */
public final class ControlPlane implements AutoCloseable {
    public static final String REQUIREMENT =
            "needs the programs of Kubernetes, which scripts/test installs with micromamba";
    public static final String PODS = "/api/v1/namespaces/default/pods";

    private static final Path PROGRAMS = Sandbox.CHECKOUT.resolve("target/kubernetes/bin");

    public final ApiServer api;
    public final Path kubeconfig;
    public final int port = Sandbox.freePort();

    private final Sandbox box;
    private final Process process;

    /** The versions of Kubernetes that are installed. */
    public enum Version {
        V1_30,
        V1_34
    }

    public ControlPlane(Sandbox box) throws IOException {
        this(box, Version.V1_34);
    }

    public ControlPlane(Sandbox box, Version version) throws IOException {
        this.box = box;
        Path directory = Files.createTempDirectory(box.directory, "plane");
        kubeconfig = directory.resolve("admin.conf");
        process = box.start(box.command(
                        Sandbox.CHECKOUT
                                .resolve("scripts/test-node/control-plane.sh")
                                .toString(),
                        directory.toString(),
                        "" + port,
                        "" + Sandbox.freePort(),
                        "" + Sandbox.freePort(),
                        version == Version.V1_30 ? "1.30" : "")
                .redirectError(ProcessBuilder.Redirect.INHERIT));
        awaitAnswer();
        api = new ApiServer(kubeconfig);
        kubectl(
                "apply",
                "-f",
                Sandbox.CHECKOUT.resolve("deploy/helm/ullage/crds").toString());
        JsonNode account = json("{metadata: {name: default}}");
        if (!Polling.until(
                Duration.ofMinutes(1),
                () -> api.get(NrtCodec.PATH).isOk()
                        && api.keep("/api/v1/namespaces/default/serviceaccounts", account)
                                .isOk())) {
            throw new IOException("the control plane is not usable");
        }
    }

    public static boolean isAvailable() {
        return Files.exists(PROGRAMS.resolve("kube-apiserver"));
    }

    public static String program(String name) {
        return PROGRAMS.resolve(name).toString();
    }

    /** Takes YAML, which is shorter to write. */
    public static ObjectNode json(String yaml) {
        try {
            return (ObjectNode) new YAMLMapper().readTree(yaml);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** As control-plane.sh takes them, such as {@code stop apiserver}. */
    public void tell(String command) throws IOException {
        process.getOutputStream().write((command + "\n").getBytes(UTF_8));
        process.getOutputStream().flush();
        awaitAnswer();
    }

    private void awaitAnswer() throws IOException {
        if (process.inputReader(UTF_8).readLine() == null) {
            throw new IOException("the control plane has ended");
        }
    }

    public String kubectl(String... arguments) throws IOException {
        Sandbox.Outcome outcome = box.finish(Stream.concat(
                        Stream.of(
                                program("kubectl"),
                                "--kubeconfig",
                                kubeconfig.toString(),
                                "--cache-dir",
                                box.directory.resolve("cache").toString()),
                        Arrays.stream(arguments))
                .toArray(String[]::new));
        if (outcome.status() != 0) {
            throw new IOException(outcome.err());
        }
        return outcome.out();
    }

    public void addNode(String name, int cpus) {
        ObjectNode node = json(
                "{metadata: {name: %1$s, labels: {kubernetes.io/os: linux}}, status: {capacity: {cpu: %2$d, memory: 256Gi, pods: 250}, allocatable: {cpu: %2$d, memory: 256Gi, pods: 250}}}"
                        .formatted(name, cpus));
        api.post("/api/v1/nodes", node).require("make a node");
    }

    public void removePodsAndNodes() {
        for (String path : List.of(PODS + "?gracePeriodSeconds=0", "/api/v1/nodes", NrtCodec.PATH)) {
            api.delete(path).require("empty the cluster");
        }
    }

    /** Returns a line for each write that a service account has made. */
    public List<String> writes() throws IOException {
        return Files.readAllLines(kubeconfig.resolveSibling("audit.log"));
    }

    /** A pod with one container, which has these limits. The rest is laid over that. */
    public static ObjectNode pod(String name, String limits, String rest) {
        ObjectNode pod = json(rest);
        pod.withObjectProperty("metadata").put("name", name);
        pod.withObjectProperty("spec")
                .putArray("containers")
                .add(json("{name: main, image: none, resources: {limits: " + limits + "}}"));
        return pod;
    }

    /** Returns its uid. */
    public String add(ObjectNode pod) {
        return api.post(PODS, pod)
                .require("make a pod")
                .path("metadata")
                .path("uid")
                .asText();
    }

    /** A stock kube-scheduler with no limit on its calls. The extender's verbs are those that are named. */
    public Process startScheduler(int extenderPort, String... verbs) throws IOException {
        String extender =
                "[{urlPrefix: 'http://127.0.0.1:%d', weight: 1, httpTimeout: 30s, nodeCacheCapable: true, %s}]"
                        .formatted(
                                extenderPort,
                                Arrays.stream(verbs)
                                        .map(verb -> verb + "Verb: " + verb)
                                        .collect(Collectors.joining(", ")));
        Path config = Files.writeString(kubeconfig.resolveSibling("scheduler.yaml"), """
                apiVersion: kubescheduler.config.k8s.io/v1
                kind: KubeSchedulerConfiguration
                leaderElection: {leaderElect: false}
                clientConnection: {kubeconfig: %s, qps: 5000, burst: 5000}
                percentageOfNodesToScore: 100
                extenders: %s
                """.formatted(
                        kubeconfig, verbs.length == 0 ? "[]" : extender));
        return box.start(box.command(program("kube-scheduler"), "--config", config.toString(), "--secure-port=0")
                .redirectErrorStream(true)
                .redirectOutput(kubeconfig.resolveSibling("scheduler.log").toFile()));
    }

    /** Returns once it is the active one. */
    public Process startExtender(Path itsKubeconfig, int listenPort, String... options) throws IOException {
        Path log = box.directory.resolve("extender.log");
        Process extender = box.start(box.command(Stream.concat(
                                Stream.of(
                                        Sandbox.LAUNCHER,
                                        "scheduler",
                                        "--kubeconfig",
                                        itsKubeconfig.toString(),
                                        "--listen",
                                        "127.0.0.1:" + listenPort),
                                Arrays.stream(options))
                        .toArray(String[]::new))
                .redirectError(log.toFile()));
        if (!Polling.until(
                        Duration.ofMinutes(1),
                        () -> !extender.isAlive()
                                || KernelFiles.read(log).orElse("").contains("active, with"))
                || !extender.isAlive()) {
            throw new IOException("the extender did not start: " + Files.readString(log));
        }
        return extender;
    }

    @Override
    public void close() throws IOException {
        api.close();
        process.getOutputStream().close();
        process.onExit().join();
    }
}
