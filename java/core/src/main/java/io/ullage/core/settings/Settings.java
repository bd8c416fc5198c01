package io.ullage.core.settings;

import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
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
        AccessSettings access,
        AdvisorSettings advisor,
        EvictionSettings eviction,
        DiskSettings disk,
        KubernetesSettings kubernetes) {
    public static final Settings DEFAULTS = new Settings(
            new Slice(null, null),
            BackendChoice.AUTO,
            250,
            new GuardSettings(
                    Duration.ofMillis(20), Duration.ofSeconds(1), true, 45, null, Map.of(), Map.of(), Long.MAX_VALUE),
            Duration.ofSeconds(1),
            PlacementSettings.DEFAULTS,
            Reservations.DEFAULTS,
            CgroupSettings.DEFAULTS,
            NetworkSettings.DEFAULTS,
            new Sockets(null, null, null),
            AccessSettings.DEFAULTS,
            AdvisorSettings.DEFAULTS,
            EvictionSettings.DEFAULTS,
            DiskSettings.DEFAULTS,
            KubernetesSettings.DEFAULTS);

    /** A frozen pod could not start its next container, and an evicted one can go elsewhere. */
    public Settings besideKubelet() {
        var neverFreezing = new GuardSettings(
                guard.interval,
                Duration.ZERO,
                guard.cpuIdle,
                guard.stallPercent,
                guard.memoryReserveBytes,
                guard.memoryFloors,
                guard.objectives,
                guard.allocatableBytes);
        return with(neverFreezing, eviction.besideKubelet(), maxPods, placement, reservations, cgroups);
    }

    public Settings withAllocatableMemory(long bytes) {
        var bounded = new GuardSettings(
                guard.interval,
                guard.maxFreeze,
                guard.cpuIdle,
                guard.stallPercent,
                guard.memoryReserveBytes,
                guard.memoryFloors,
                guard.objectives,
                bytes);
        return with(bounded, eviction, maxPods, placement, reservations, cgroups);
    }

    public Settings with(PlacementSettings otherPlacement, Reservations otherReservations) {
        return with(maxPods, otherPlacement, otherReservations, cgroups);
    }

    /** With other values for all that a kubelet's configuration can set. */
    public Settings with(int maxPods, PlacementSettings placement, Reservations reservations, CgroupSettings cgroups) {
        return with(guard, eviction, maxPods, placement, reservations, cgroups);
    }

    private Settings with(
            GuardSettings guard,
            EvictionSettings eviction,
            int maxPods,
            PlacementSettings placement,
            Reservations reservations,
            CgroupSettings cgroups) {
        return new Settings(
                capacity,
                backend,
                maxPods,
                guard,
                sampleInterval,
                placement,
                reservations,
                cgroups,
                network,
                sockets,
                access,
                advisor,
                eviction,
                disk,
                kubernetes);
    }

    /** Returns the values that a running agent cannot change, so that they can be compared. */
    public List<?> fixedAtStart() {
        return Arrays.asList(
                backend,
                guard.cpuIdle(),
                cgroups.viaSystemd(),
                access.batchGroup(),
                kubernetes.kubeletDir(),
                kubernetes.nriSocket(),
                sockets);
    }

    /** Where the kubelet's services are offered. Null puts one in the run directory. */
    public record Sockets(
            @Nullable String devicePluginDir,
            @Nullable String pluginRegistryDir,
            @Nullable String podResources) {}

    /** A part of the machine, against which only Ullage's own workloads count. Null leaves a resource whole. */
    public record Slice(@Nullable Long millicores, @Nullable Long memoryBytes) {}

    public enum BackendChoice {
        AUTO,
        CGROUP,
        PROCESS
    }

    /**
     * @param memoryReserveBytes null to scale it with capacity
     * @param memoryFloors by systemd unit, the bytes that are kept for it whether it uses them or not
     * @param allocatableBytes what a kubelet lets its pods hold before it evicts one. The Node gives it, and no file
     */
    public record GuardSettings(
            Duration interval,
            Duration maxFreeze,
            boolean cpuIdle,
            int stallPercent,
            @Nullable Long memoryReserveBytes,
            Map<String, Long> memoryFloors,
            Map<String, LatencyObjective> objectives,
            long allocatableBytes) {
        public GuardSettings withDefaultMemory() {
            return new GuardSettings(
                    interval, maxFreeze, cpuIdle, stallPercent, null, Map.of(), objectives, allocatableBytes);
        }
    }
}
