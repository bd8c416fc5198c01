package io.ullage.core.settings;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Everything that the configuration file can set. */
public record Settings(
        Slice capacity,
        BackendChoice backend,
        int maxPods,
        GuardSettings guard,
        Duration sampleInterval,
        PlacementSettings placement,
        Reservations reservations,
        CgroupSettings cgroups,
        NetworkSettings network,
        Sockets sockets,
        List<String> systemNamespaces,
        AdvisorSettings advisor,
        EvictionSettings eviction) {
    public static final Settings DEFAULTS = new Settings(
            new Slice(null, null),
            BackendChoice.AUTO,
            250,
            new GuardSettings(Duration.ofMillis(20), Duration.ofSeconds(1), true, 45, null),
            Duration.ofSeconds(1),
            PlacementSettings.DEFAULTS,
            Reservations.DEFAULTS,
            CgroupSettings.DEFAULTS,
            NetworkSettings.DEFAULTS,
            new Sockets(null, null, null),
            List.of("kube-system"),
            AdvisorSettings.DEFAULTS,
            EvictionSettings.DEFAULTS);

    /** Where the kubelet's services are offered. Null puts one in the run folder. */
    public record Sockets(
            @Nullable String devicePluginDir,
            @Nullable String pluginRegistryDir,
            @Nullable String podResources) {}

    /** A part of the machine, against which only Ullage's own workloads count. Null leaves a resource whole. */
    public record Slice(@Nullable Long cpuMillis, @Nullable Long memoryBytes) {}

    public enum BackendChoice {
        AUTO,
        CGROUP,
        PROCESS
    }

    /** @param memoryReserveBytes null to scale it with capacity */
    public record GuardSettings(
            Duration interval,
            Duration maxFreeze,
            boolean cpuIdle,
            int stallPercent,
            @Nullable Long memoryReserveBytes) {}
}
