package io.ullage.linux.backend.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ProcessControlsTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    @Test
    void aJobThatSetsItsOwnAffinityIsTakenOffTheCpusThatAreNotLent() throws IOException {
        IdSet all = ProcessPriorities.affinity(0);
        assumeTrue(all.size() > 1, "needs two CPUs");
        IdSet taken = IdSet.of(all.first());
        var limits = new CpuLimits(all.minus(taken), null, false);
        Process job = new ProcessBuilder("sleep", "60").start();
        try {
            ProcessId process = ProcessStat.of((int) job.pid()).orElseThrow().id();
            var controls = new ProcessControls(() -> List.of(process));
            controls.limitCpu(limits, CpuBoost.NONE);

            for (IdSet chosen : List.of(all, taken)) {
                ProcessPriorities.setAffinity(process.pid(), chosen);
                controls.limitCpu(limits, CpuBoost.NONE);

                assertThat(ProcessPriorities.affinity(process.pid())).isEqualTo(limits.cpus());
            }
        } finally {
            job.destroyForcibly();
        }
    }

    @Test
    void aJobKeepsTheCpusThatItChose() throws IOException {
        IdSet all = ProcessPriorities.affinity(0);
        Process job = new ProcessBuilder("sleep", "60").start();
        try {
            ProcessPriorities.setAffinity((int) job.pid(), IdSet.of(all.first()));

            new ProcessControls(() -> List.of(statOf(job).id()))
                    .limitCpu(new CpuLimits(all, 50L, false), CpuBoost.NONE);

            assertThat(ProcessPriorities.affinity((int) job.pid())).isEqualTo(IdSet.of(all.first()));
        } finally {
            job.destroyForcibly();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"never", "before", "during"})
    void aThawContinuesOnlyWhatItsOwnerHasNotStopped(String ownerStops) throws IOException {
        IdSet all = ProcessPriorities.affinity(0);
        Process job = new ProcessBuilder("setsid", "sleep", "60").start();
        try {
            Polling.until(PATIENCE, () -> statOf(job).name().equals("sleep"));
            var controls = new ProcessControls(() -> List.of(statOf(job).id()));
            if (ownerStops.equals("before")) {
                Signal.STOP.send(statOf(job).id());
                Polling.until(PATIENCE, () -> statOf(job).isStopped());
            }
            controls.limitCpu(new CpuLimits(all, 50L, true), CpuBoost.NONE);
            assertThat(Polling.until(PATIENCE, () -> statOf(job).isStopped())).isTrue();
            if (ownerStops.equals("during")) {
                Signal.STOP.send(statOf(job).id());
            }

            controls.limitCpu(new CpuLimits(all, null, false), CpuBoost.NONE);

            assertThat(statOf(job).isStopped()).isEqualTo(!ownerStops.equals("never"));
        } finally {
            job.destroyForcibly();
        }
    }

    private static ProcessStat statOf(Process job) {
        return ProcessStat.of((int) job.pid()).orElseThrow();
    }
}
