package io.ullage.agent.guard;

import io.ullage.core.lending.CpuBoost;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Capacity;
import io.ullage.linux.backend.GuardSources;
import java.util.List;

/**
 * What the conductor allows the guard, which may only go below it.
 *
 * @param unadvised what batch is left with when the agent stops
 * @param protectedMillisByCpu by CPU id; never changed once it is here
 */
@SuppressWarnings("ArrayRecordComponent") // Budgets are never compared.
public record Budget(
        Capacity capacity,
        Capacity unadvised,
        List<IdSet> cores,
        long[] protectedMillisByCpu,
        Settings.GuardSettings settings,
        GuardSources signals,
        boolean batchRuns,
        CpuBoost boost) {}
