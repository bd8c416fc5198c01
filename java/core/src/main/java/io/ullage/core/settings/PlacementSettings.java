package io.ullage.core.settings;

import java.util.Locale;
import java.util.Set;

/**
 * The policies of the CPU, memory and topology managers.
 *
 * @param cpulessMemory whether the memory of a NUMA node without CPUs counts as ordinary memory
 */
public record PlacementSettings(
        boolean staticCpus,
        Set<CpuOption> cpuOptions,
        boolean staticMemory,
        boolean cpulessMemory,
        TopologyPolicy policy,
        boolean podScope,
        Set<TopologyOption> topologyOptions) {
    public static final PlacementSettings DEFAULTS =
            new PlacementSettings(true, Set.of(), false, false, TopologyPolicy.NONE, false, Set.of());

    public enum CpuOption {
        FULL_PCPUS_ONLY,
        DISTRIBUTE_CPUS_ACROSS_NUMA,
        PREFER_ALIGN_CPUS_BY_UNCORECACHE,
        STRICT_CPU_RESERVATION,
        ALIGN_BY_SOCKET,
        DISTRIBUTE_CPUS_ACROSS_CORES
    }

    public enum TopologyPolicy {
        NONE,
        BEST_EFFORT,
        RESTRICTED,
        SINGLE_NUMA_NODE
    }

    /** The first is the kubelet's. The others mend its defects. */
    public enum TopologyOption {
        PREFER_CLOSEST_NUMA_NODES,
        ALLOW_MIXED_WIDTHS,
        PREFER_LEAST_LOADED_NUMA_NODES
    }

    /** A constant as the configuration spells it. */
    public static String label(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
    }

    /** Without the policies that another owner carries out. */
    public PlacementSettings leaving(boolean cpus, boolean memory) {
        return new PlacementSettings(
                staticCpus && !cpus,
                cpus ? Set.of() : cpuOptions,
                staticMemory && !memory,
                cpulessMemory,
                policy,
                podScope,
                topologyOptions);
    }

    public boolean has(CpuOption option) {
        return cpuOptions.contains(option);
    }

    public boolean has(TopologyOption option) {
        return topologyOptions.contains(option);
    }
}
