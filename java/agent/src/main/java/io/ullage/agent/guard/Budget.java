package io.ullage.agent.guard;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.lending.Capacity;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.node.Node;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.settings.DiskSettings;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.host.GuardSources;
import java.util.List;

/**
 * What the conductor allows the guard, which may only go below it.
 *
 * @param unadvised what batch is left with when the agent stops
 * @param batchJobs how many batch workloads there are
 * @param protectedMillicoresByCpu by CPU id; never changed once it is here
 */
@SuppressWarnings("ArrayRecordComponent") // Budgets are never compared.
public record Budget(
        Capacity capacity,
        Capacity unadvised,
        List<IdSet> cores,
        long[] protectedMillicoresByCpu,
        Settings.GuardSettings settings,
        DiskSettings disk,
        GuardSources sources,
        int batchJobs,
        boolean paused,
        CpuBoost boost) {
    public static Budget of(
            DesiredCgroups layout,
            GuardSources whole,
            long[] protectedMillicoresByCpu,
            int batchJobs,
            boolean paused,
            CpuBoost boost) {
        Node node = layout.node();
        Capacity lendable = layout.lendable();
        GuardSources sources = lendable.cpus().equals(node.cpus().all()) ? whole : whole.onSomeCpus();
        // Admission lends nothing new under settings that the machine cannot meet. The jobs that run are judged without
        // them.
        boolean impossible = SettingsValidator.ofLending(node).isPresent();
        Settings.GuardSettings settings = node.settings().guard();
        return new Budget(
                paused ? lendable.atFloor() : lendable,
                paused ? layout.spare().atFloor() : layout.spare(),
                node.cpus().cores(),
                protectedMillicoresByCpu,
                impossible ? settings.withDefaultMemory() : settings,
                node.settings().disk(),
                impossible ? sources.withoutFloors() : sources,
                batchJobs,
                paused,
                boost);
    }

    public boolean batchRuns() {
        return batchJobs > 0;
    }
}
