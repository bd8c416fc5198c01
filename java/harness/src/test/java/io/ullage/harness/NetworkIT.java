package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.api.v1.EnterRequest;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.demo.Link;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.cli.demo.load.NetLoad;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.network.NetTools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Real packets, between namespaces of the test's own. */
@Timeout(180)
class NetworkIT {
    private static final String NIC = Link.NAMESPACE + "/" + Link.MANAGED;
    private static final String FAR = Link.farAddress(Link.MANAGED);

    private static Link connect(Sandbox box) throws IOException {
        assumeTrue(Link.problem().isEmpty(), () -> Link.problem().orElseThrow());
        box.configure("cpuManagerReconcilePeriod: 500ms\n" + Link.settings(box.directory.resolve("namespaces")));
        return new Link(box.directory.resolve("namespaces"));
    }

    private static String manifest(String name, String annotations, int mbps) {
        return PodsIT.manifest(
                name + ", annotations: {ullage.io/namespace-type: anti_host_ns, " + annotations + "}",
                "limits: {ullage.io/bandwidth: " + mbps + "}");
    }

    private static String kernelState(Link link) {
        return link.near.run("", "tc", "qdisc", "show")
                + link.near.run("", "tc", "class", "show", "dev", Link.MANAGED)
                + link.near.run("", "nft", "list", "ruleset");
    }

    private static long bytesIn(Link link, String minor) {
        return Long.parseLong(link.near
                .run("", "tc", "-s", "class", "show", "dev", Link.MANAGED, "classid", "7567:" + minor)
                .replaceFirst("(?s).*Sent (\\d+).*", "$1"));
    }

    /** Has a process stream, and waits until its packets show in that class. */
    private static void assertSendsThrough(Link link, LoadProcess sender, String minor) {
        long before = bytesIn(link, minor);
        sender.ask("stream", FAR, 20);
        eventually(() ->
                assertThat(bytesIn(link, minor) - before).as("class " + minor).isGreaterThan(500_000));
        sender.ask("rest");
    }

    private static LoadProcess senderIn(Sandbox box, Link link, String pod) {
        LoadProcess sender = box.load(link.near.prefix(), NetLoad.class);
        try (var client = new AgentClient(box.runDir())) {
            client.allocations(stub -> stub.enter(
                    EnterRequest.newBuilder().setPod(pod).setPid(sender.pid()).build()));
        }
        return sender;
    }

    @Test
    void eachKindOfTrafficGoesThroughItsClassAndRestoreUndoesItAfterAKill() throws Exception {
        try (var box = Assume.sandbox("cgroup");
                Link link = connect(box)) {
            String before = kernelState(link);
            int port = Sandbox.freePort();
            Process agent = box.serve("--metrics", "127.0.0.1:" + port);
            box.load(link.far.prefix(), NetLoad.class).ask("listen");
            JsonNode applied = PodsIT.apply(
                            box,
                            manifest("web", "ullage.io/net-class-id: '7'", 40)
                                    + manifest("job", "ullage.io/qos: reclaimed", 0))
                    .json();

            assertThat(applied.at("/pods/0/containers/0/nic").asText()).isEqualTo(NIC);
            assertThat(applied.at("/pods/0/containers/0/bandwidth").toString())
                    .contains("\"classId\":7", "\"enforced\":true");
            assertThat(kernelState(link)).contains("rate 42400Kbit ceil 97Mbit");
            assertThat(Sandbox.fetch(port, "/metrics"))
                    .contains(
                            "ullage_nic_free_bytes_per_second{direction=\"egress\",nic=\"" + NIC + "\"} 6750000.0",
                            "ullage_nic_enforced{nic=\"" + NIC + "\"} 1.0");
            assertThat(PodsIT.apply(box, manifest("more", "", 51)).out())
                    .contains("OutOfullage.io/bandwidth", "at most 50 would fit");
            LoadProcess service = senderIn(box, link, "web");
            assertSendsThrough(link, service, "10");
            assertSendsThrough(link, senderIn(box, link, "job"), "3");
            assertSendsThrough(link, box.load(link.near.prefix(), NetLoad.class), "2");

            agent.destroyForcibly().waitFor();
            agent = box.serve();
            assertThat(box.ullage("explain", "web").out()).containsPattern(NIC + " +40 +enforced");
            assertSendsThrough(link, service, "10");
            box.ullage("delete", "web");
            assertThat(kernelState(link)).doesNotContain("7567:10");
            agent.destroyForcibly().waitFor();
            assertThat(box.ullage("restore", "--evict").status()).isZero();
            assertThat(kernelState(link)).isEqualTo(before);
        }
    }

    @Test
    void aPodBehindAVethIsKnownByItsAddress() throws Exception {
        try (var box = Assume.sandbox("cgroup");
                Link link = connect(box)) {
            LoadProcess pod = box.load(List.of("unshare", "--net"), NetLoad.class);
            link.near.run(
                    "link add pod type veth peer name eth0 netns " + pod.pid()
                            + "\naddress add 203.0.113.1/24 dev pod\nlink set pod up\n",
                    "ip",
                    "-batch",
                    "-");
            new NetTools(Procfs.of(pod.pid()).resolve("ns/net").toString())
                    .run(
                            "address add 203.0.113.2/24 dev eth0\nlink set eth0 up\nroute add default via 203.0.113.1\n",
                            "ip",
                            "-batch",
                            "-");
            link.far.run("", "ip", "route", "add", "203.0.113.0/24", "via", "192.0.2.1");
            // Forwarding is switched on for the two interfaces of the test's own namespace, and goes with it.
            link.near.run(
                    "1",
                    "tee",
                    "/proc/sys/net/ipv4/conf/pod/forwarding",
                    "/proc/sys/net/ipv4/conf/" + Link.MANAGED + "/forwarding");
            // Where Cilium runs, a pod's packets may go round the rules, so they are believed only once they work.
            link.near.run(
                    "link add cilium_host type veth peer name cilium_net\nlink set cilium_host up\n",
                    "ip",
                    "-batch",
                    "-");
            box.serve();
            box.load(link.far.prefix(), NetLoad.class).ask("listen");

            PodsIT.apply(box, manifest("web", "ullage.io/addresses: '203.0.113.2, fd00::2'", 40))
                    .json();

            eventually(() -> assertThat(box.ullage("get").out()).contains("Cilium's host routing"));
            assertSendsThrough(link, pod, "10");
            PodsIT.apply(box, manifest("other", "", 10)).json();
            eventually(() -> assertThat(box.ullage("get").out()).doesNotContain("not enforced"));
        }
    }

    @Test
    void someoneElsesQdiscIsLeftAloneAndALinkThatGoesDownIsNoticed() throws Exception {
        try (var box = Assume.sandbox("cgroup");
                Link link = connect(box)) {
            link.near.run("", "tc", "qdisc", "add", "dev", Link.MANAGED, "root", "handle", "1:", "pfifo");
            String before = kernelState(link);
            Process agent = box.serve();
            PodsIT.apply(box, manifest("web", "", 40)).json();

            assertThat(List.of(
                            box.ullage("get").out(),
                            box.ullage("run", "--pod", "web", "true").err(),
                            box.ullage("top").out(),
                            box.ullage("doctor").out()))
                    .allMatch(text -> text.contains("booked, not enforced"));
            assertThat(box.events()).anyMatch(event -> event.contains("someone else set up (pfifo 1:)"));
            link.near.run("", "ip", "link", "set", Link.MANAGED, "down");
            eventually(() -> assertThat(box.ullage("get").out()).contains("it offers nothing, as it is down"));
            link.near.run("", "ip", "link", "set", Link.MANAGED, "up");
            agent.destroyForcibly().waitFor();
            assertThat(box.ullage("restore").status()).isZero();
            assertThat(kernelState(link)).isEqualTo(before);
        }
    }

    @Test
    void katalystsStateIsImportedAndExportedByteForByte() throws Exception {
        Path file = Assume.shared("katalyst-checkpoints/two-nics-three-pods.json");
        try (var box = Assume.sandbox("process")) {
            assumeTrue(Link.problem().isEmpty(), () -> Link.problem().orElseThrow());
            box.configure("network: {reservedMbps: 4000, nics: {eth0: {speedMbps: 25000}, eth2: {speedMbps: 25000}}}");
            String setUp =
                    "mount -t sysfs sysfs /sys && ip link add eth0 type veth peer name eth2 && for n in 0 2; do ip address add 192.0.2.1$n/24 dev eth$n; ip link set eth$n up; done; exec \"$@\"";
            box.start(box.command(Stream.concat(
                            Stream.of("unshare", "--net", "--mount", "sh", "-c", setUp, "sh"),
                            Arrays.stream(box.serveCommand()))
                    .toArray(String[]::new)));
            assertThat(box.ullage("run", "--wait", "1m", "--bandwidth", "1", "printenv", "ULLAGE_NIC")
                            .out())
                    .isEqualTo("eth0\n");
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("released")));

            assertThat(box.ullage(
                                    "checkpoint",
                                    "import",
                                    file.resolveSibling("edge-cases.json").toString())
                            .err())
                    .contains("nothing was imported", "there is no NIC gone0");
            assertThat(box.ullage("checkpoint", "import", file.toString()).status())
                    .isZero();

            assertThat(box.ullage("checkpoint", "export", "--format", "katalyst-network")
                            .out())
                    .isEqualTo(Files.readString(file));
        }
    }

    @Test
    void theDemoComparesFourArmsOnItsOwnLink() throws Exception {
        assumeTrue(ScratchCgroup.isAvailable() && Link.problem().isEmpty(), "needs root, cgroups, tc and nft");
        try (var box = Assume.sandbox("process")) {
            JsonNode result = box.ullage(
                            "demo", "--config", "/dev/null", "--scenario", "network", "--seconds", "1", "-o", "json")
                    .json();

            assertThat(result.get("arms"))
                    .map(arm -> arm.get("name").asText() + " " + arm.get("linkMbps"))
                    .containsExactly("alone 100", "unmanaged 100", "static 100", "ullage 100");
            assertThat(result.at("/arms/3/batchMbps").asDouble()).isPositive();
        }
    }
}
