package io.ullage.core.eviction;

import io.ullage.core.settings.EvictionSettings;

/** Looks for one kind of trouble. One is made anew when its settings change, and after a gap in the samples. */
interface Strategy {
    StrategyResult assess(EvictionInput input);

    static Strategy of(EvictionSettings.Kind kind, EvictionSettings settings) {
        return switch (kind) {
            case LOAD -> new CpuPressure(CpuPressure::poolLoads, settings.bounds(kind));
            case NUMA -> new CpuPressure(CpuPressure::nodeUses, settings.bounds(kind));
            case MEMORY -> new MemoryStall(settings.bounds(kind));
            case SUPPRESSION ->
                new Suppression(
                        settings.maxTolerance(), settings.toleranceDuration().toMillis());
            case DUMMY -> input -> StrategyResult.CALM;
        };
    }
}
