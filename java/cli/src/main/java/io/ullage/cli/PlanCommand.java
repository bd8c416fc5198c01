package io.ullage.cli;

import io.ullage.agent.rpc.PodStatusMapper;
import io.ullage.api.v1.PodList;
import io.ullage.api.v1.PodStatus;
import io.ullage.cli.output.Terminal;
import io.ullage.cli.pods.CpuMap;
import io.ullage.cli.pods.PodTables;
import io.ullage.core.admission.Admission;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.node.Node;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.node.ShapingStatus;
import io.ullage.core.placement.Devices;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Device;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import io.ullage.formats.manifest.Manifests;
import io.ullage.formats.settings.KubeletFile;
import io.ullage.linux.host.BackendFactory;
import io.ullage.linux.host.Machines;
import io.ullage.linux.systemd.Systemd;
import io.ullage.linux.topology.SysfsTopology;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(description = "Admit the pods of manifests, as a dry run, to an empty machine. Needs no agent and no root.")
final class PlanCommand extends Subcommand {
    @Mixin
    private final ManifestFiles files = new ManifestFiles();

    @Option(
            names = "--root",
            paramLabel = "DIR",
            description = "A recorded machine: a directory that holds sys/ and proc/.")
    private @Nullable Path root;

    @Option(
            names = "--kubelet-config",
            paramLabel = "FILE",
            description = "A KubeletConfiguration, in place of Ullage's settings.")
    private @Nullable Path kubeletConfig;

    @Option(
            names = "--devices",
            paramLabel = "NAME=NODES",
            description = "What a plugin would offer, as each device's NUMA node or 'any': example.com/gpu=0,0,1.")
    private Map<String, String> devices = Map.of();

    @Override
    public Integer call() {
        Node node = node();
        Map<String, List<Devices.Offer>> offers = new HashMap<>();
        devices.forEach((resource, nodes) -> offers.put(resource, offers(resource, nodes)));
        var offered = new Devices(offers, Devices.NONE.preferred());
        var totals = new AllocationTotals(List.of());
        long memoryBytes = node.usable().memoryBytes();
        long reserveBytes =
                MemoryLending.reserveOf(memoryBytes, node.settings().guard().memoryReserveBytes());
        var admission =
                new Admission(node, totals, offered, new Headroom(Long.MAX_VALUE, memoryBytes - reserveBytes), 0);
        Map<Pod, Decision> decisions = new LinkedHashMap<>();
        for (Manifests.Entry entry : files.entries()) {
            Pod pod = entry.pod();
            Decision decision =
                    entry.refusal() == null ? admission.decide(pod, null, null) : new Decision.Refused(entry.refusal());
            decisions.put(pod, decision);
            if (decision instanceof Decision.Granted granted) {
                totals.add(new Allocation(pod, granted.grant(), null));
            }
        }
        var statuses = new PodStatusMapper(totals.layout(node), offered, ShapingStatus.AS_CONFIGURED);
        List<PodStatus> answers = new ArrayList<>();
        decisions.forEach((pod, decision) -> answers.add(
                decision instanceof Decision.Granted granted
                        ? statuses.admitted(new Allocation(pod, granted.grant(), null), cgroupPath(pod, node))
                        : PodStatusMapper.refused(pod, ((Decision.Refused) decision).refusal())));
        PodList pods = statuses.list(answers.stream(), node.accounts(totals.bookings()));
        PodTables.print(
                globals().output,
                pods.getPodsList(),
                pods.getNicsList(),
                () -> CpuMap.draw(node.machine().topology(), pods));
        return pods.getPodsList().stream().allMatch(PodStatus::getAdmitted) ? 0 : 1;
    }

    private Node node() {
        Path machine = Objects.requireNonNullElse(root, Path.of("/"));
        Node node = Machines.nodeOf(
                machine,
                kubeletConfig == null ? globals().settings() : kubeletSettings(kubeletConfig, machine),
                root == null ? globals().stateDir() : null,
                Terminal::warn);
        SettingsValidator.requireNone(node);
        return node;
    }

    private static Settings kubeletSettings(Path file, Path machine) {
        KubeletFile kubelet = KubeletFile.read(
                file, new SysfsTopology(machine).read().onlineCpus().size());
        kubelet.notes().forEach(Terminal::warn);
        return kubelet.settings();
    }

    private String cgroupPath(Pod pod, Node node) {
        CgroupName name = new CgroupHierarchy(kubeletConfig == null ? BackendFactory.DEFAULT_ROOT : "kubepods").of(pod);
        return Objects.requireNonNullElseGet(
                        node.settings().cgroups().viaSystemd(), () -> root == null && Systemd.isRunning())
                ? name.slicePath()
                : name.path();
    }

    private static List<Devices.Offer> offers(String resource, String nodes) {
        if (!Resources.isExtended(resource) || !nodes.matches("(\\d{1,4}|any)(, *(\\d{1,4}|any)){0,999}")) {
            throw Failure.badInput("--devices " + resource + "=" + nodes
                    + " will not do; give a resource and each device's NUMA node, as in example.com/gpu=0,0,1");
        }
        String[] places = nodes.split(",", -1);
        return IntStream.range(0, places.length)
                .mapToObj(i ->
                        new Devices.Offer(new Device("device-" + i, IdSet.parse(places[i].replace("any", ""))), true))
                .toList();
    }
}
