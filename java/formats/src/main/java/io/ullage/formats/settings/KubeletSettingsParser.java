package io.ullage.formats.settings;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Durations;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.CgroupSettings;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.settings.PlacementSettings.CpuOption;
import io.ullage.core.settings.PlacementSettings.TopologyOption;
import io.ullage.core.settings.PlacementSettings.TopologyPolicy;
import io.ullage.core.settings.Reservations;
import io.ullage.core.settings.Reservations.Reservation;
import io.ullage.core.settings.Reservations.Threshold;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Resources;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The settings that keep the kubelet's names, in Ullage's file or in the kubelet's own. */
final class KubeletSettingsParser {
    private static final List<List<CpuOption>> EXCLUSIVE_OPTIONS = List.of(
            List.of(CpuOption.DISTRIBUTE_CPUS_ACROSS_CORES, CpuOption.FULL_PCPUS_ONLY),
            List.of(CpuOption.DISTRIBUTE_CPUS_ACROSS_CORES, CpuOption.DISTRIBUTE_CPUS_ACROSS_NUMA),
            List.of(CpuOption.DISTRIBUTE_CPUS_ACROSS_CORES, CpuOption.PREFER_ALIGN_CPUS_BY_UNCORECACHE),
            List.of(CpuOption.PREFER_ALIGN_CPUS_BY_UNCORECACHE, CpuOption.DISTRIBUTE_CPUS_ACROSS_NUMA));

    /** Ullage needs no gate for these, and accepts them so that settings can be copied over. */
    private static final List<String> OPEN_GATES = List.of(
            "CPUManagerPolicyAlphaOptions",
            "CPUManagerPolicyBetaOptions",
            "CustomCPUCFSQuotaPeriod",
            "PodLevelResources",
            "TopologyManagerPolicyAlphaOptions",
            "TopologyManagerPolicyBetaOptions");

    /** These take nothing from what is allocatable. */
    private static final List<String> OTHER_SIGNALS = List.of(
            "nodefs.inodesFree",
            "imagefs.available",
            "imagefs.inodesFree",
            "containerfs.available",
            "containerfs.inodesFree",
            "pid.available");

    private final YamlMapping top;
    private final boolean kubelets;

    /** @param kubelets whether the file is a kubelet's, and has its defaults */
    KubeletSettingsParser(YamlMapping top, boolean kubelets) {
        this.top = top;
        this.kubelets = kubelets;
    }

    /** Generated files, such as kubeadm's, spell "unset" as Go's zero value. */
    private <T> Optional<T> get(String key, Function<String, T> parser) {
        return top.get(
                        key,
                        text -> text.isEmpty() || text.equals("0s")
                                ? Optional.<T>empty()
                                : Optional.of(parser.apply(text)))
                .flatMap(value -> value);
    }

    private boolean is(String key, String chosen, String other, boolean otherwise) {
        return get(key, Scalars.oneOf(other, chosen)).map(chosen::equals).orElse(otherwise);
    }

    private boolean flag(String key, boolean otherwise) {
        return top.get(key, Scalars::bool, otherwise);
    }

    int maxPods(int otherwise) {
        return top.get(
                        "maxPods",
                        text -> kubelets ? Scalars.integer(text, 0, Integer.MAX_VALUE) : Scalars.integer(text, 1, 2000))
                .filter(pods -> pods > 0)
                .orElse(otherwise);
    }

    PlacementSettings placement(boolean staticByDefault) {
        YamlMapping cpuOptions = top.section("cpuManagerPolicyOptions");
        YamlMapping topologyOptions = top.section("topologyManagerPolicyOptions");
        topologyOptions.get("max-allowable-numa-nodes", text -> Scalars.integer(text, 8, Integer.MAX_VALUE));
        var settings = new PlacementSettings(
                is("cpuManagerPolicy", "static", "none", staticByDefault),
                switchedOn(cpuOptions, CpuOption.values()),
                is("memoryManagerPolicy", "Static", "None", false),
                flag("cpulessMemory", false),
                get("topologyManagerPolicy", Scalars.oneOf(TopologyPolicy.values()))
                        .orElse(TopologyPolicy.NONE),
                is("topologyManagerScope", "pod", "container", false),
                switchedOn(topologyOptions, TopologyOption.values()));
        cpuOptions.refuseUnknownKeys();
        topologyOptions.refuseUnknownKeys();
        for (List<CpuOption> pair : EXCLUSIVE_OPTIONS) {
            if (settings.cpuOptions().containsAll(pair)) {
                throw cpuOptions.error(
                        PlacementSettings.label(pair.get(0)),
                        "it cannot be combined with " + PlacementSettings.label(pair.get(1)) + "; remove one");
            }
        }
        if (settings.has(CpuOption.ALIGN_BY_SOCKET) && settings.policy() == TopologyPolicy.SINGLE_NUMA_NODE) {
            throw cpuOptions.error(
                    "align-by-socket", "it cannot be combined with topologyManagerPolicy single-numa-node; remove one");
        }
        if (!settings.staticCpus() && !settings.cpuOptions().isEmpty()) {
            throw cpuOptions.error("these options need 'cpuManagerPolicy: static'; set that, or remove them");
        }
        return settings;
    }

    private static <E extends Enum<E>> Set<E> switchedOn(YamlMapping options, E[] known) {
        return Arrays.stream(known)
                .filter(option -> options.get(PlacementSettings.label(option), Scalars::bool, false))
                .collect(Collectors.toUnmodifiableSet());
    }

    Reservations reservations() {
        List<String> enforced = top.getList(
                        "enforceNodeAllocatable",
                        Scalars.oneOf(
                                "pods",
                                "kube-reserved",
                                "system-reserved",
                                "kube-reserved-compressible",
                                "system-reserved-compressible",
                                "none"))
                .orElse(List.of("pods"));
        if (enforced.contains("none") && enforced.size() > 1) {
            throw top.error(
                    "enforceNodeAllocatable", "'none' cannot be combined with anything; remove it, or the rest");
        }
        Map<Integer, Resources> memoryByNode = new TreeMap<>();
        for (YamlMapping item : top.sections("reservedMemory")) {
            int node = item.require("numaNode", text -> Scalars.integer(text, 0, 65_535));
            Resources earlier = memoryByNode.getOrDefault(node, Resources.NONE);
            memoryByNode.put(node, item.section("limits").fold(earlier, this::withReservedMemory));
        }
        return new Reservations(
                reservation("kube", enforced),
                reservation("system", enforced),
                top.get("reservedSystemCPUs", IdSet::parse, IdSet.EMPTY),
                memoryByNode,
                thresholds(),
                enforced.contains("pods"));
    }

    private Resources withReservedMemory(Resources soFar, String type, String text) {
        if (!Resources.isMemory(type)) {
            throw Failure.badInput("only memory and huge pages can be reserved on a node; remove it");
        }
        return soFar.withParsed(type, type.equals(Resources.MEMORY) ? size(text).toString() : text);
    }

    private Reservation reservation(String whose, List<String> enforced) {
        Resources amounts = top.section(whose + "Reserved").fold(Resources.NONE, (soFar, resource, text) -> {
            String known = Scalars.oneOf(Resources.CPU, Resources.MEMORY, Resources.STORAGE, Reservations.PIDS)
                    .apply(resource);
            if (known.equals(Reservations.PIDS)) {
                return soFar.with(known, Quantity.parseCount(text));
            }
            return Resources.isBytes(known) ? soFar.with(known, size(text)) : soFar.withParsed(known, text);
        });
        Optional<String> cgroup = get(whose + "ReservedCgroup", text -> text);
        boolean whole = enforced.contains(whose + "-reserved");
        if (!whole && !enforced.contains(whose + "-reserved-compressible")) {
            return new Reservation(amounts, null, false);
        }
        return new Reservation(
                amounts,
                cgroup.orElseThrow(() -> top.error(
                        "enforceNodeAllocatable",
                        whose + "-reserved needs a cgroup to be enforced in; set " + whose + "ReservedCgroup")),
                !whole);
    }

    /** As in the kubelet, naming one signal drops the defaults of the others. */
    private Map<String, Threshold> thresholds() {
        boolean merges = flag("mergeDefaultEvictionSettings", false) || !top.has("evictionHard");
        Map<String, Threshold> thresholds = new HashMap<>(merges ? Reservations.DEFAULTS.thresholds() : Map.of());
        YamlMapping signals = top.section("evictionHard");
        signals.get("memory.available", text -> threshold(text, this::size))
                .ifPresent(value -> thresholds.put(Resources.MEMORY, value));
        signals.get("nodefs.available", text -> threshold(text, this::size))
                .ifPresent(value -> thresholds.put(Resources.STORAGE, value));
        OTHER_SIGNALS.forEach(signal -> signals.get(signal, text -> threshold(text, Quantity::parseMemory)));
        return thresholds;
    }

    /** 100% switches a signal off. */
    private static Threshold threshold(String text, Function<String, Quantity> amount) {
        return text.endsWith("%")
                ? new Threshold(0, Scalars.decimal(text.substring(0, text.length() - 1), 100) % 100)
                : new Threshold(amount.apply(text).value(), 0);
    }

    /** A kubelet takes {@code 512} for bytes, and its file is not Ullage's to find fault with. */
    private Quantity size(String text) {
        return kubelets ? Quantity.parseMemory(text) : Quantity.parseSize(text);
    }

    CgroupSettings cgroups() {
        CgroupSettings defaults = CgroupSettings.DEFAULTS;
        if (!flag("cgroupsPerQOS", true) && !kubelets) {
            throw top.error("cgroupsPerQOS", "without cgroups for pods there is nothing to manage; remove it");
        }
        YamlMapping gates = top.section("featureGates");
        OPEN_GATES.forEach(gate -> gates.get(gate, Scalars::bool));
        int qosPercent =
                top.section("qosReserved").fold(-1, (none, resource, text) -> Reservations.qosPercent(resource, text));
        boolean reservesByClass = gates.get("QOSReserved", Scalars::bool, !kubelets) && qosPercent >= 0;
        return new CgroupSettings(
                get("cgroupDriver", Scalars.oneOf("cgroupfs", "systemd"))
                        .map("systemd"::equals)
                        .orElse(kubelets ? Boolean.FALSE : null),
                flag("cpuCFSQuota", true),
                get(
                                "cpuCFSQuotaPeriod",
                                text -> Scalars.duration(text, "1ms", "1s").toNanos() / 1000)
                        .orElse(defaults.cpuPeriodUsec()),
                top.get(
                        "podPidsLimit",
                        text -> (long) Scalars.integer(text, -1, kubelets ? Integer.MAX_VALUE : 1 << 22),
                        defaults.podPidsLimit()),
                reservesByClass ? qosPercent : null,
                new CgroupSettings.Memory(
                        gates.get("MemoryQoS", Scalars::bool, false),
                        top.get(
                                "memoryThrottlingFactor",
                                text -> Scalars.decimal(text, 1),
                                defaults.memory().throttlingFactor()),
                        top.section("memorySwap").get("swapBehavior", KubeletSettingsParser::isLimitedSwap, false),
                        flag("singleProcessOOMKill", false)),
                get(
                                "cpuManagerReconcilePeriod",
                                text -> kubelets ? Durations.parse(text) : Scalars.duration(text, "500ms", "1h"))
                        .orElse(defaults.reconcilePeriod()),
                flag("failSwapOn", true),
                flag("protectKernelDefaults", false));
    }

    private static boolean isLimitedSwap(String text) {
        return !text.isEmpty()
                && Scalars.oneOf("NoSwap", "LimitedSwap").apply(text).equals("LimitedSwap");
    }
}
