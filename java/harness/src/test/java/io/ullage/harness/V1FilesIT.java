package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.TreeQuota;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.undo.UndoScript;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class V1FilesIT {
    private final CgroupFiles files = CgroupFiles.of(CgroupMounts.read().root());

    private static String read(Cgroup cgroup, Controller controller, String name) {
        return KernelFiles.read(cgroup.file(controller, name)).orElseThrow();
    }

    @Test
    void movesBetweenDisjointCpusetsWithSomeoneElsesChild() {
        try (var scratch = Assume.scratchCgroup()) {
            int[] cpus =
                    files.effectiveCpus(scratch.cgroup()).orElseThrow().stream().toArray();
            assumeTrue(cpus.length > 1, "needs two CPUs");
            Cgroup parent = scratch.child("a");
            Cgroup nested = scratch.child("a/nested");
            for (int cpu : new int[] {cpus[0], cpus[1]}) {
                assertThat(files.setCpus(parent, IdSet.of(cpu))).isTrue();
                assertThat(read(nested, Controller.CPUSET, "cpuset.cpus")).isEqualTo("" + cpu);
            }
            assertThat(files.setCpus(parent, IdSet.of(cpus[1]))).isFalse();
        }
    }

    @Test
    void squeezesAParentBelowItsChildrenAndGivesThemBackTheirOwn() {
        try (var scratch = Assume.scratchCgroup()) {
            Cgroup batch = scratch.child("batch");
            Cgroup pod = scratch.child("batch/pod");
            Cgroup container = scratch.child("batch/pod/main");
            files.setQuota(pod, 80_000L);
            files.setQuota(batch, 5000L);
            files.setQuota(container, 60_000L);
            assertThat(read(container, Controller.CPU, "cpu.cfs_quota_us")).isEqualTo("5000");
            files.setQuota(batch, null);
            assertThat(read(pod, Controller.CPU, "cpu.cfs_quota_us")).isEqualTo("80000");
            assertThat(read(container, Controller.CPU, "cpu.cfs_quota_us")).isEqualTo("60000");
        }
    }

    @Test
    void fallsBackFromIdleToTheLeastShares() {
        try (var scratch = Assume.scratchCgroup()) {
            files.setLowestPriority(scratch.cgroup(), true);
            assertThat(files.setLowestPriority(scratch.cgroup(), true)).isFalse();
            files.setLowestPriority(scratch.cgroup(), false);
            assertThat(read(scratch.cgroup(), Controller.CPU, "cpu.shares")).isEqualTo("2");
        }
    }

    private static List<String> quotas(Cgroup... cgroups) {
        return Arrays.stream(cgroups)
                .map(cgroup -> read(cgroup, Controller.CPU, "cpu.cfs_quota_us"))
                .toList();
    }

    @Test
    void aTreesQuotaIsDividedAmongItsJobsAndBlocksNobody(@TempDir Path runDir) throws IOException {
        try (var scratch = Assume.scratchCgroup()) {
            Cgroup batch = scratch.child("batch");
            Cgroup pod = scratch.child("batch/pod");
            Cgroup nested = scratch.child("batch/pod/nested");
            Cgroup brief = scratch.child("batch/pod/brief");
            Cgroup slice = scratch.child("batch/slice");
            Cgroup unit = scratch.child("batch/slice/unit");
            Cgroup limited = scratch.child("batch/slice/limited");
            KernelFiles.write(brief.file(Controller.CPU, "cpu.cfs_period_us"), 2000);
            Map.of(nested, 100_000, brief, 2000, limited, 30_000)
                    .forEach(
                            (cgroup, usec) -> KernelFiles.write(cgroup.file(Controller.CPU, "cpu.cfs_quota_us"), usec));
            for (Cgroup occupied : List.of(unit, limited)) {
                occupied.attach((int) new ProcessBuilder("sleep", "60").start().pid());
            }
            Cgroup[] all = {batch, pod, nested, brief, slice, unit, limited};
            List<String> before = quotas(all);
            Predicate<Path> isOwn = directory -> directory.endsWith("pod");

            try (UndoScript undo = UndoScript.open(runDir)) {
                files.setTreeQuota(batch, new TreeQuota(50L, 0, null, isOwn), undo);
                assertThat(quotas(all)).containsExactly("-1", "2500", "2500", "-1", "-1", "2500", "30000");
                KernelFiles.write(scratch.child("batch/slice/new").file(Controller.CPU, "cpu.cfs_quota_us"), 100_000);
                files.setTreeQuota(batch, new TreeQuota(null, 0, null, isOwn), undo);
                assertThat(quotas(all)).isEqualTo(before);

                files.setTreeQuota(batch, new TreeQuota(50L, 0, 1000L, isOwn), undo);
            }
            assertThat(quotas(all))
                    .as("at rest")
                    .containsExactly("-1", "50000", "50000", "1000", "-1", "50000", "30000");
            UndoScript.runLeftovers(runDir);
            assertThat(quotas(all)).isEqualTo(before);
        }
    }
}
