package io.ullage.linux.network;

import io.ullage.core.failure.Failure;
import io.ullage.core.network.EgressRates;
import io.ullage.core.workload.Allocation;
import java.util.List;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The queue of one NIC.
 *
 * <pre>
 * 7567:1  the link
 *  ├─ :2    unmanaged traffic
 *  ├─ :3    batch, which borrows last
 *  └─ :10…  one class for each pod that has booked
 * </pre>
 */
public record HtbQdisc(NetTools tools, String nic) {
    public static final int BATCH = 3;
    public static final int FIRST_BOOKED = 0x10;

    /** Unusual, so that the qdisc is known for Ullage's even when the journal is lost. */
    private static final String HANDLE = "7567:";

    private static final Pattern IN_USE = Pattern.compile("class htb " + HANDLE + "(\\p{XDigit}+) .*\\n\\s*Sent [1-9]");

    private static final int LINK = 1;
    private static final int UNMANAGED = 2;
    private static final int LAST_TO_BORROW = 7;

    static String classId(int minor) {
        return HANDLE + Integer.toHexString(minor);
    }

    /**
     * The lines of {@code tc qdisc show} that somebody has set up. The kernel's own have the handle 0, or are for
     * ingress.
     */
    private List<String> configured() {
        return tools.run("", "tc", "qdisc", "show", "dev", nic)
                .lines()
                .filter(line -> line.startsWith("qdisc ") && !line.matches("qdisc \\S+ (0|ffff): .*"))
                .toList();
    }

    private static boolean isOurs(String line) {
        return line.startsWith("qdisc htb " + HANDLE + " root");
    }

    /** Fails if the NIC has a qdisc of someone else's. */
    public void requireFree() {
        List<String> found = configured();
        if (!found.isEmpty() && found.stream().noneMatch(HtbQdisc::isOurs)) {
            throw Failure.failed("%s has a qdisc that someone else set up (%s); remove it, or do not enforce there"
                    .formatted(nic, found.get(0).replaceFirst("^qdisc (\\S+ \\S+).*", "$1")));
        }
    }

    /** Makes or changes the classes, in place. */
    public void shape(EgressRates shares, ToIntFunction<Allocation> minorOf) {
        var script = new StringBuilder(
                configured().isEmpty()
                        ? "qdisc add dev %s root handle %s htb default %x\n".formatted(nic, HANDLE, UNMANAGED)
                        : "");
        script.append(line(HANDLE, LINK, shares.ceiling(), 0, shares));
        script.append(line(classId(LINK), UNMANAGED, shares.unmanaged(), 1, shares));
        script.append(line(classId(LINK), BATCH, shares.batch(), LAST_TO_BORROW, shares));
        shares.booked()
                .forEach(booked -> script.append(line(
                        classId(LINK),
                        minorOf.applyAsInt(booked.allocation()),
                        booked.rate(),
                        booked.allocation().isBatch() ? LAST_TO_BORROW : 0,
                        shares)));
        tools.run(script.toString(), "tc", "-batch", "-");
    }

    /** With tc's own burst, a late timer would cost several percent of the link. This one is a millisecond's worth. */
    private String line(String parent, int minor, long kbit, int priority, EgressRates shares) {
        long burst = Math.max(32 * 1024, shares.ceiling() / 8);
        return "class replace dev %s parent %s classid %s htb rate %dkbit ceil %dkbit burst %d cburst %d prio %d quantum %d\n"
                .formatted(
                        nic,
                        parent,
                        classId(minor),
                        Math.min(kbit, shares.ceiling()),
                        shares.ceiling(),
                        burst,
                        burst,
                        priority,
                        Math.max(1514, Math.min(60_000, shares.ceiling() / 66)));
    }

    /** Removes the classes of pods that have gone, once no rule leads there. */
    public void keepOnly(Set<Integer> minors) {
        String script = tools.run("", "tc", "class", "show", "dev", nic)
                .lines()
                .filter(line -> line.startsWith("class htb " + HANDLE))
                .map(line -> Integer.parseInt(line.split("[: ]", -1)[3], 16))
                .filter(minor -> minor >= FIRST_BOOKED && !minors.contains(minor))
                .map(minor -> "class del dev %s classid %s\n".formatted(nic, classId(minor)))
                .collect(Collectors.joining());
        if (!script.isEmpty()) {
            tools.run(script, "tc", "-batch", "-");
        }
    }

    /** The kernel puts its own qdisc back. A NIC that has gone took Ullage's with it. */
    public void remove() {
        boolean exists = tools.run("", "tc", "qdisc", "show").contains(" dev " + nic + " ");
        if (exists && configured().stream().anyMatch(HtbQdisc::isOurs)) {
            tools.run("", "tc", "qdisc", "del", "dev", nic, "root");
        }
    }

    /** Returns the classes through which a packet has gone. */
    public Set<Integer> classesInUse() {
        return IN_USE.matcher(tools.run("", "tc", "-s", "class", "show", "dev", nic))
                .results()
                .map(found -> Integer.parseInt(found.group(1), 16))
                .collect(Collectors.toSet());
    }
}
