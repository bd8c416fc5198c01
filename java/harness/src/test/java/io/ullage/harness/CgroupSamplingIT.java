package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ullage.core.sampling.Field;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.sampling.Sampler;
import io.ullage.linux.sampling.SubtreeSampler;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CgroupSamplingIT {
    private static final String BURN = "read go; i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done";

    private static void burnIn(Cgroup cgroup) throws Exception {
        Process shell = new ProcessBuilder("sh", "-c", BURN).start();
        cgroup.attach((int) shell.pid());
        shell.getOutputStream().close();
        shell.waitFor();
    }

    @ParameterizedTest(name = "holding {0} descriptors")
    @ValueSource(ints = {0, 3, 100})
    void readsWhatTheKernelSaysOnBothMounts(int descriptors) throws Exception {
        try (var scratch = Assume.scratchCgroup();
                var sampler = new Sampler(descriptors)) {
            Cgroup cgroup = scratch.cgroup();
            int v1 = sampler.add(CgroupFiles.of(cgroup).sampleFiles(cgroup));
            int v2 = sampler.add(List.of(cgroup.file(Controller.UNIFIED, "cpu.stat")));
            burnIn(cgroup);
            await().untilAsserted(() -> {
                assertThat(sampler.sweep(true)).isZero();
                assertThat(sampler.value(v1, Field.CPU_USAGE_USEC))
                        .isGreaterThan(1000)
                        .isEqualTo(KernelFiles.readNumber(cgroup.file(Controller.CPUACCT, "cpuacct.usage"))
                                        .orElseThrow()
                                / 1000);
                assertThat(KernelFiles.readAfter(cgroup.file(Controller.UNIFIED, "cpu.stat"), "usage_usec"))
                        .containsExactly("" + sampler.value(v2, Field.CPU_USAGE_USEC));
                assertThat(KernelFiles.readAfter(cgroup.file(Controller.UNIFIED, "cpu.pressure"), "some"))
                        .contains("total=" + sampler.value(v1, Field.CPU_SOME_STALL_USEC));
                assertThat(sampler.value(v1, Field.MEMORY_OOM_KILLS)).isZero();
            });
        }
    }

    @Test
    void aRemovedCgroupIsUnknownAndItsSuccessorStartsAfresh() throws Exception {
        try (var scratch = Assume.scratchCgroup();
                var sampler = new Sampler(10)) {
            Cgroup cgroup = scratch.child("job");
            int row = sampler.add(List.of(cgroup.file(Controller.CPUACCT, "cpuacct.usage")));
            sampler.sweep(true);
            cgroup.remove();
            burnIn(scratch.child("job"));

            assertThat(sampler.sweep(true)).isOne();
            assertThat(sampler.value(row, Field.CPU_USAGE_USEC)).isEqualTo(Field.UNKNOWN);
            assertThat(sampler.sweep(true)).isZero();
            assertThat(sampler.value(row, Field.CPU_USAGE_USEC)).isPositive();
            assertThat(sampler.growth(row, Field.CPU_USAGE_USEC)).isEqualTo(Field.UNKNOWN);
        }
    }

    @Test
    void cgroupsMayComeAndGoInTheMiddleOfASweep() throws Exception {
        try (var scratch = Assume.scratchCgroup()) {
            Cgroup unified = scratch.cgroup().select(Controller.UNIFIED::equals);
            unified.resolve("steady").makeDirectories();
            var churn = CompletableFuture.runAsync(() -> IntStream.range(0, 200).forEach(i -> {
                unified.resolve("c" + i % 7 + "/inner").makeDirectories();
                unified.resolve("c" + (i + 3) % 7).remove();
            }));
            try (var tree = new SubtreeSampler(unified.directory(Controller.UNIFIED), List.of("cpu.stat"))) {
                do {
                    tree.rescan();
                    tree.sampler().sweep(true);
                    assertThat(tree.sampler().value(tree.rows().get("steady"), Field.CPU_USAGE_USEC))
                            .isZero();
                } while (!churn.isDone());
                churn.get();
                tree.rescan();
                assertThat(tree.rows()).hasSize(9);
            }
        }
    }
}
