package io.ullage.cli.doctor;

import io.ullage.core.network.Nic;
import io.ullage.core.network.NicAccount;
import io.ullage.core.node.Node;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.CgroupSettings;
import io.ullage.core.settings.Reservations;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Resources;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.host.Machines;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.network.HtbQdisc;
import io.ullage.linux.network.NetTools;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What pods need of the machine, with the checks that a kubelet makes as it starts. It would refuse to run; Ullage says
 * what is at stake, and changes nothing.
 */
final class PodChecks {
    /** What the kubelet sets, or with {@code protectKernelDefaults} insists on. */
    private static final Map<String, Long> TUNABLES = new TreeMap<>(Map.of(
            "vm.overcommit_memory",
            1L,
            "vm.panic_on_oom",
            0L,
            "kernel.panic",
            10L,
            "kernel.panic_on_oops",
            1L,
            "kernel.keys.root_maxkeys",
            1_000_000L,
            "kernel.keys.root_maxbytes",
            25_000_000L));

    private static final int CAP_SYS_RESOURCE = 24;

    private final Settings settings;
    private final Cgroup root;
    private final boolean cgroups;
    private final Node node;
    private final List<String> unreachable = new ArrayList<>();

    PodChecks(Settings settings, Cgroup root, boolean cgroups, Path stateDir) {
        this.settings = settings;
        this.root = root;
        this.cgroups = cgroups;
        node = Machines.nodeOf(Path.of("/"), settings, stateDir, unreachable::add);
    }

    List<Finding> findings() {
        CgroupSettings.Memory memory = settings.cgroups().memory();
        return List.of(
                controller(
                        "pids",
                        Controller.PIDS,
                        "a pod's processes can be limited in number",
                        "podPidsLimit and reserved pids do nothing"),
                controller(
                        "hugetlb",
                        Controller.HUGETLB,
                        "a pod's huge pages are limited to its request",
                        "huge pages are booked, but not limited"),
                Finding.working("memory-qos", memory.qos() ? "requests are protected by memory.min" : "not asked for")
                        .absentUnless(
                                !(memory.qos() || memory.limitedSwap()) || (cgroups && root.isV2()),
                                "MemoryQoS and LimitedSwap do nothing",
                                "use cgroup v2"),
                Finding.working("oom-score", "the kernel kills a Guaranteed pod last")
                        .degradedUnless(
                                mayLowerScores(),
                                "a pod's oom_score_adj can be raised, but not lowered",
                                "run with CAP_SYS_RESOURCE"),
                swap(),
                tunables(),
                allocatable(),
                bandwidth(),
                shaping());
    }

    private Finding controller(String name, Controller controller, String effect, String loss) {
        return Finding.working(name, effect)
                .absentUnless(cgroups, loss, Doctor.GET_CGROUPS)
                .absentUnless(
                        root.isV2() ? V2Files.available(root).contains(name) : root.has(controller),
                        loss,
                        "enable the " + name + " controller");
    }

    private static boolean mayLowerScores() {
        return KernelFiles.readAfter(Procfs.ROOT.resolve("self/status"), "CapEff:").stream()
                .anyMatch(mask -> IdSet.parseMask(mask).contains(CAP_SYS_RESOURCE));
    }

    private Finding swap() {
        long swapBytes = node.machine().swapBytes();
        String effect = swapBytes == 0
                ? "there is none, so a job ends when a service needs its memory. With as much swap as batch holds, it would wait there and keep its work"
                : cgroups
                        ? "up to " + Amounts.bytes(swapBytes)
                                + " of batch can wait there while services need its memory"
                        : "it is on, but without cgroups no job is moved there";
        // Only a kubelet objects to swap.
        boolean kubelet = Files.exists(Path.of(settings.kubernetes().kubeletDir(), "cpu_manager_state"));
        return Finding.working("swap", effect)
                .degradedUnless(
                        swapBytes == 0 || !kubelet || !settings.cgroups().failSwapOn(),
                        "it is on, so a kubelet would not start",
                        "turn swap off, or accept it with 'failSwapOn: false'");
    }

    private Finding tunables() {
        String differing = TUNABLES.entrySet().stream()
                .filter(wanted -> !KernelFiles.readNumber(
                                Procfs.ROOT.resolve("sys/" + wanted.getKey().replace('.', '/')))
                        .equals(Optional.of(wanted.getValue())))
                .map(String::valueOf)
                .collect(Collectors.joining(" "));
        return Finding.working(
                        "kernel-tunables",
                        differing.isEmpty()
                                ? "they are as a kubelet wants them"
                                : "they are left as they are, where a kubelet would set " + differing)
                .degradedUnless(
                        differing.isEmpty() || !settings.cgroups().protectKernelDefaults(),
                        "protectKernelDefaults is on, and they are not as a kubelet wants them",
                        "sysctl -w " + differing);
    }

    private Finding bandwidth() {
        List<NicAccount> accounts = node.accounts(List.of());
        String nics = Stream.concat(accounts.stream().map(NicAccount::describe), unreachable.stream())
                .collect(Collectors.joining("; "));
        List<String> absent = settings.network().nics().keySet().stream()
                .filter(id -> node.nic(id).isEmpty())
                .toList();
        return Finding.working("bandwidth", nics)
                .degradedUnless(
                        absent.isEmpty(),
                        "network.nics names " + absent + ", which is not there or is in a bond",
                        "correct the name")
                .absentUnless(
                        !accounts.isEmpty(),
                        "there is no NIC to book on",
                        "name a virtual interface under network.nics")
                .degradedUnless(
                        unreachable.isEmpty()
                                && accounts.stream()
                                        .noneMatch(account -> account.nic().up()
                                                && account.nic().speedMbps() == null),
                        nics,
                        "set network.nics.NAME.speedMbps, or mend what is named");
    }

    /** Only what can be told without writing. Whether the kernel takes HTB and the socket match shows in get. */
    private Finding shaping() {
        String loss = "bandwidth is booked, not enforced";
        List<Nic> enforced = node.machine().nics().stream()
                .filter(nic -> settings.network().enforces(nic.id()))
                .toList();
        if (enforced.isEmpty()) {
            return Finding.working("shaping", "not asked for, so " + loss);
        }
        return Finding.working(
                        "shaping",
                        "egress is shaped on " + enforced.stream().map(Nic::id).toList())
                .absentUnless(cgroups && root.has(Controller.UNIFIED), loss, "run as root, with cgroup2 mounted")
                .absentUnless(
                        NetTools.find("tc").isPresent() && NetTools.find("nft").isPresent(),
                        loss,
                        "install iproute2 and nftables")
                .unless(
                        () -> enforced.forEach(
                                nic -> new HtbQdisc(new NetTools(nic.namespaceFile()), nic.name()).requireFree()),
                        Finding.Status.DEGRADED,
                        loss);
    }

    private Finding allocatable() {
        List<String> problems = SettingsValidator.of(node);
        String amounts = node.capacity().keySet().stream()
                .filter(resource -> node.capacity(resource) > 0 && !resource.equals(Reservations.PIDS))
                .map(resource -> resource + " " + Resources.print(resource, node.allocatable(resource)) + " of "
                        + Resources.print(resource, node.capacity(resource)))
                .collect(Collectors.joining(", "));
        return Finding.working("allocatable", amounts)
                .absentUnless(
                        problems.isEmpty(), "the configuration does not fit this machine", String.join(". ", problems));
    }
}
