package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import org.junit.jupiter.api.Test;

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
}
