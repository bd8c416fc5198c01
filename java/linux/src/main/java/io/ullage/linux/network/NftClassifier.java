package io.ullage.linux.network;

import io.ullage.core.failure.Failure;
import io.ullage.core.network.Nic;
import io.ullage.linux.cgroup.Cgroup;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The nftables table of one NIC, which sends each packet to its class by setting its priority. */
public final class NftClassifier {
    /** nft finds a cgroup's id by its path from here. */
    private static final Path CGROUPFS = Path.of("/sys/fs/cgroup");

    private static final String SAFE_NAME = "[\\w.-]{1,15}";

    private final String table;
    private final String leaving;
    private final StringBuilder local = new StringBuilder();
    private final StringBuilder forwarded = new StringBuilder();

    public NftClassifier(Nic nic) {
        table = tableOf(nic.name());
        leaving = Stream.concat(Stream.of(nic.name()), nic.carried().stream())
                .filter(name -> name.matches(SAFE_NAME))
                .map(name -> '"' + name + '"')
                .collect(Collectors.joining(", ", "oifname != { ", " } accept\n"));
    }

    private static String tableOf(String nic) {
        return "table inet ullage-" + nic;
    }

    /** The first rule that matches wins. A socket belongs to the cgroup that it was opened in. */
    public void add(List<Path> cgroups, List<String> addresses, int minor) {
        String verdict = " meta priority set " + HtbQdisc.classId(minor) + " accept\n";
        cgroups.forEach(cgroup -> add(cgroup, verdict));
        addresses.forEach(address -> forwarded
                .append(address.contains(":") ? "ip6" : "ip")
                .append(" saddr ")
                .append(address)
                .append(verdict));
    }

    private void add(Path cgroup, String verdict) {
        String path = CGROUPFS.relativize(cgroup).toString();
        if (!path.matches("[^\"\\p{Cntrl}]+")) {
            throw Failure.failed(
                    "nft cannot be given the cgroup " + cgroup + "; choose a --cgroup-root without quotes");
        }
        // The number tells one cgroup from a later one of the same name, which needs its rule made again.
        local.append("socket cgroupv2 level %d \"%s\"%s# %s\n"
                .formatted(Cgroup.lineage(cgroup).size() - 1, path, verdict, inode(cgroup)));
    }

    private static Object inode(Path directory) {
        try {
            return Files.getAttribute(directory, "unix:ino");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Replaces the table in one transaction. */
    public String script() {
        return removal(table) + table + " {\n" + chain("output", local) + chain("forward", forwarded) + "}\n";
    }

    private String chain(String hook, CharSequence rules) {
        return "chain %1$s {\ntype filter hook %1$s priority 300;\n%2$s%3$s}\n".formatted(hook, leaving, rules);
    }

    /** Naming the table first makes it, so that deleting it cannot fail. */
    private static String removal(String table) {
        return table + "\ndelete " + table + "\n";
    }

    public static void remove(NetTools tools, String nic) {
        if (NetTools.find("nft").isPresent()
                && tools.run("", "nft", "list", "tables").lines().anyMatch(tableOf(nic)::equals)) {
            tools.run(removal(tableOf(nic)), "nft", "-f", "-");
        }
    }
}
