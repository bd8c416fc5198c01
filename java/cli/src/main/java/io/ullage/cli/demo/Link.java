package io.ullage.cli.demo;

import static java.util.Objects.requireNonNull;

import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.network.NetTools;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Two network namespaces of the demo's own, joined by links of 100 Mbit/s: one for the agent to manage, one that is
 * shaped by hand, and a plain one. The limit is at the far end, as a switch's would be. All vanish with the processes
 * that hold them.
 */
public final class Link implements AutoCloseable {
    public static final int MBPS = 100;
    public static final String NAMESPACE = "near";
    public static final String MANAGED = "managed";
    public static final String PLAIN = "plain";
    static final String BY_HAND = "by-hand";

    public final NetTools near;
    public final NetTools far;

    private final List<LoadProcess> holders = new ArrayList<>();

    /** @param directory gets an entry for the near namespace, for {@code network.namespaceDir} */
    public Link(Path directory) throws IOException {
        try {
            near = hold();
            far = hold();
            Files.createSymbolicLink(
                    Files.createDirectories(directory).resolve(NAMESPACE),
                    Path.of(requireNonNull(near.namespaceFile())));
            join(MANAGED);
            join(PLAIN);
            join(BY_HAND);
        } catch (IOException | RuntimeException e) {
            close();
            throw e;
        }
    }

    /** Why there can be none here, if there cannot. */
    public static Optional<String> problem() {
        return Procfs.isRoot()
                ? Stream.of("ip", "tc", "nft", "unshare", "nsenter")
                        .filter(tool -> NetTools.find(tool).isEmpty())
                        .findFirst()
                        .map(tool -> tool + " is missing; install iproute2, nftables and util-linux")
                : Optional.of("network namespaces need root");
    }

    private NetTools hold() throws IOException {
        var holder = new LoadProcess("namespace", new ProcessBuilder("unshare", "--net", "cat").start());
        holders.add(holder);
        holder.ask("ready"); // Only once it has answered is the namespace surely not the machine's own.
        return new NetTools(Procfs.of(holder.pid()).resolve("ns/net").toString());
    }

    private void join(String name) {
        near.run(
                "link add %1$s type veth peer name %1$s netns %2$d\naddress add %3$s/24 dev %1$s\nlink set %1$s up\n"
                        .formatted(name, holders.get(1).pid(), nearAddress(name)),
                "ip",
                "-batch",
                "-");
        far.run(
                "address add %2$s/24 dev %1$s\nlink set %1$s up\nlink add %1$s-in up type ifb\n"
                        .formatted(name, farAddress(name)),
                "ip",
                "-batch",
                "-");
        far.run("""
                qdisc add dev %1$s ingress
                filter add dev %1$s ingress protocol all u32 match u32 0 0 action mirred egress redirect dev %1$s-in
                qdisc add dev %1$s-in root tbf rate %2$dmbit burst 32k latency 50ms
                """.formatted(name, MBPS), "tc", "-batch", "-");
    }

    /** What an operator would write: HTB just below the link's rate, with a class for batch that borrows last. */
    void shapeByHand(int serviceMbps, int batchPort) {
        String buckets = "burst 32k cburst 32k quantum 1514";
        near.run(
                """
                qdisc add dev %1$s root handle 1: htb default 2
                class add dev %1$s parent 1: classid 1:1 htb rate %2$dmbit %5$s
                class add dev %1$s parent 1:1 classid 1:2 htb rate %3$dmbit ceil %2$dmbit %5$s prio 0
                class add dev %1$s parent 1:1 classid 1:3 htb rate 1mbit ceil %2$dmbit %5$s prio 7
                filter add dev %1$s parent 1: protocol ip u32 match ip dport %4$d 0xffff flowid 1:3
                """.formatted(BY_HAND, MBPS * 97 / 100, serviceMbps * 11 / 10, batchPort, buckets),
                "tc",
                "-batch",
                "-");
    }

    private static String nearAddress(String link) {
        return switch (link) {
            case MANAGED -> "192.0.2.1";
            case PLAIN -> "198.51.100.1";
            default -> "198.18.0.1";
        };
    }

    public static String farAddress(String link) {
        return nearAddress(link).replaceFirst("1$", "2");
    }

    /** The settings under which an agent books and enforces on the managed link. */
    public static String settings(Path directory) {
        return "network: {namespaceDir: '%s', nics: {%s/%s: {speedMbps: %d, enforce: true}}}\n"
                .formatted(directory.toString().replace("'", "''"), NAMESPACE, MANAGED, MBPS);
    }

    @Override
    public void close() {
        holders.forEach(LoadProcess::close);
    }
}
