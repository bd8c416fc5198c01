package io.ullage.linux.backend.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProcessControlsTest {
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
}
