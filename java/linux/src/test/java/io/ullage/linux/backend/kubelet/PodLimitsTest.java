package io.ullage.linux.backend.kubelet;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks who writes a batch pod's limits, on plain files in the layout of cgroup v2. */
class PodLimitsTest {
    private static final CpuLimits SQUEEZE = new CpuLimits(IdSet.parse("1"), 500L, false);

    @TempDir
    Path pod;

    private PodLimits limits;
    private PodLimits.Job job;

    @BeforeEach
    void addPod() throws IOException {
        for (String file : List.of("cpu.idle", "cpu.max", "cpuset.cpus", "memory.high")) {
            Files.createFile(pod.resolve(file));
        }
        var cgroup =
                new Cgroup(Arrays.stream(Controller.values()).collect(Collectors.toMap(each -> each, each -> pod)));
        limits = new PodLimits(CgroupFiles.of(cgroup), true, () -> new KubeletManagers(false, false));
        job = new PodLimits.Job(cgroup, null, null);
        limits.limitCpu(SQUEEZE, CpuBoost.NONE);
        limits.put("a", job);
    }

    @Test
    void aNewPodIsLimitedBeforeTheGuardSeesIt() {
        assertThat(pod.resolve("cpu.idle")).hasContent("1");
        assertThat(pod.resolve("cpuset.cpus")).hasContent("1");
        assertThat(pod.resolve("cpu.max")).hasContent("50000 100000");
    }

    @Test
    void afterThatOnlyTheGuardWritesItsCpuLimits() throws IOException {
        Files.writeString(pod.resolve("cpuset.cpus"), "0");
        limits.put("a", job);
        assertThat(pod.resolve("cpuset.cpus")).hasContent("0");

        limits.limitCpu(SQUEEZE, CpuBoost.NONE);
        assertThat(pod.resolve("cpuset.cpus")).hasContent("1");
    }
}
