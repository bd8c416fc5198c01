package io.ullage.core.settings;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Everything that the configuration file can set. */
public record Settings(
        Slice capacity, BackendChoice backend, int maxPods, GuardSettings guard, Duration sampleInterval) {
    public static final Settings DEFAULTS = new Settings(
            new Slice(null, null),
            BackendChoice.AUTO,
            250,
            new GuardSettings(Duration.ofMillis(20), Duration.ofSeconds(1), true, 60, null),
            Duration.ofSeconds(1));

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
