package io.ullage.core.eviction;

import io.ullage.core.settings.EvictionSettings;

/** Looks for one kind of trouble. One is made anew when its settings change, and after a gap in the samples. */
interface EvictionStrategy {
    StrategyResult assess(EvictionInput input);

    static EvictionStrategy of(EvictionSettings.Kind kind, EvictionSettings settings) {
        return switch (kind) {
            case LOAD -> new CpuPressureStrategy(CpuPressureStrategy::poolLoads, settings.bounds(kind));
            case NUMA -> new CpuPressureStrategy(CpuPressureStrategy::nodeUses, settings.bounds(kind));
            case MEMORY -> new MemoryStallStrategy(settings.bounds(kind));
            case SUPPRESSION ->
                new SuppressionStrategy(
                        settings.maxTolerance(), settings.toleranceDuration().toMillis());
            case DUMMY -> input -> StrategyResult.CALM;
        };
    }
}
