package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.ullage.core.sampling.Field;
import io.ullage.linux.backend.ProtectedSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.Procfs;
import io.ullage.linux.sampling.FileFormat;
import io.ullage.linux.sampling.Sampler;
import io.ullage.linux.sampling.SubtreeSampler;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SamplerTest {
    private static final String BURN = "read go; i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done";

    private static void burnIn(Cgroup cgroup) throws Exception {
        Process shell = new ProcessBuilder("sh", "-c", BURN).start();
        cgroup.attach((int) shell.pid());
        shell.getOutputStream().close();
        shell.waitFor();
    }

    private static List<String> enumerators(String name) throws IOException {
        String header = Files.readString(Path.of(System.getProperty("ullage.checkout"), "native/include/ullage.h"));
        String body = header.substring(header.indexOf("enum " + name + " {"));
        return Pattern.compile("ULLAGE_(\\w+),")
                .matcher(body.substring(0, body.indexOf('}')))
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    @Test
    void javaAndCAgreeOnTheOrderOfFieldsAndFormats() throws IOException {
        assertThat(Field.ALL.stream().map(Field::name)).isEqualTo(enumerators("ullage_field"));
        assertThat(Arrays.stream(FileFormat.values()).map(FileFormat::name)).isEqualTo(enumerators("ullage_format"));
    }

    @ParameterizedTest(name = "holding {0} descriptors")
    @ValueSource(ints = {0, 3, 100})
    void readsWhatTheKernelSaysOnBothMounts(int descriptors) throws Exception {
        try (var scratch = Needs.scratchCgroup();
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
        try (var scratch = Needs.scratchCgroup();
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
        try (var scratch = Needs.scratchCgroup()) {
            Cgroup unified = scratch.cgroup().select(Controller.UNIFIED::equals);
            unified.resolve("steady").makeFolders();
            var churn = CompletableFuture.runAsync(() -> IntStream.range(0, 200).forEach(i -> {
                unified.resolve("c" + i % 7 + "/inner").makeFolders();
                unified.resolve("c" + (i + 3) % 7).remove();
            }));
            try (var tree = new SubtreeSampler(unified.folder(Controller.UNIFIED), List.of("cpu.stat"))) {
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

    @Test
    void readsTheMachineAndAllocatesNothing() {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (var sampler = new Sampler(10)) {
            int row = sampler.add(List.of(Procfs.CPU_TIMES, Procfs.MEMINFO, Procfs.VMSTAT));
            sampler.sweep(true);
            long least = Long.MAX_VALUE;
            for (int i = 0; i < 20; i++) {
                long before = threads.getCurrentThreadAllocatedBytes();
                sampler.sweep(true);
                least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            }
            assertThat(least).isZero();
            assertThat(sampler.value(row, Field.MEMORY_TOTAL_BYTES)).isEqualTo(Procfs.memoryBytes());
            assertThat(sampler.value(row, Field.MEMORY_OOM_KILLS)).isNotNegative();
            assertThat(sampler.cpuBusyUsec(ProcessPriorities.affinity(0).first()))
                    .isNotNegative();
        }
    }

    @Test
    void readsADearFileOnlyWhenAsked(@TempDir Path folder) throws IOException {
        Path usage = Files.writeString(folder.resolve("memory.current"), "1\n");
        Path stat = Files.writeString(folder.resolve("memory.stat"), "anon 1\n");
        try (var sampler = new Sampler(10)) {
            int row = sampler.add(List.of(usage, stat));
            sampler.sweep(true);
            Files.writeString(usage, "2\n");
            Files.writeString(stat, "anon 2\n");
            sampler.sweep(false);
            assertThat(sampler.value(row, Field.MEMORY_USAGE_BYTES)).isEqualTo(2);
            assertThat(sampler.value(row, Field.MEMORY_ANON_BYTES)).isOne();
            sampler.sweep(true);
            assertThat(sampler.value(row, Field.MEMORY_ANON_BYTES)).isEqualTo(2);
        }
    }

    @Test
    void leavesOutTheDearFilesOfACgroupThatSleeps(@TempDir Path folder) throws IOException {
        Path cpu = Files.writeString(folder.resolve("cpu.stat"), "usage_usec 1\n");
        Path stall = folder.resolve("io.pressure");
        try (var sampler = new Sampler(10)) {
            int row = sampler.add(List.of(cpu, stall));
            for (int total : new int[] {1, 2, 3, 3}) {
                Files.writeString(stall, "some total=" + total + "\n");
                sampler.sweepChanged();
                assertThat(sampler.value(row, Field.IO_SOME_STALL_USEC))
                        .as("a stall goes on without CPU time")
                        .isEqualTo(total);
            }

            Files.writeString(stall, "some total=4\n");
            sampler.sweepChanged();
            assertThat(sampler.value(row, Field.IO_SOME_STALL_USEC)).isEqualTo(3);

            Files.writeString(cpu, "usage_usec 2\n");
            sampler.sweep(false);
            sampler.sweepChanged();
            assertThat(sampler.value(row, Field.IO_SOME_STALL_USEC)).isEqualTo(4);

            sampler.sweepChanged();
            Files.writeString(stall, "some total=5\n");
            sampler.sweep(true);
            assertThat(sampler.value(row, Field.IO_SOME_STALL_USEC)).isEqualTo(5);
        }
    }

    @Test
    void aRowThatTakesASleepersPlaceIsReadWhole(@TempDir Path folder) throws IOException {
        List<Path> files = List.of(
                Files.writeString(folder.resolve("cpu.stat"), "usage_usec 1\n"),
                Files.writeString(folder.resolve("memory.stat"), "anon 7\n"));
        try (var sampler = new Sampler(10)) {
            int sleeper = sampler.add(files);
            sampler.sweepChanged();
            sampler.sweepChanged();
            sampler.remove(sleeper);
            int row = sampler.add(files);
            sampler.sweepChanged();
            assertThat(row).isEqualTo(sleeper);
            assertThat(sampler.value(row, Field.MEMORY_ANON_BYTES)).isEqualTo(7);
        }
    }

    @Test
    void aPressureFileThatCannotBeReadIsNoSourceOfStall(@TempDir Path folder) throws IOException {
        var cgroup = new Cgroup(Map.of(Controller.UNIFIED, folder));
        Path file = Files.writeString(folder.resolve("cpu.pressure"), "some total=0\n");
        assertThat(ProtectedSet.hasPsi(cgroup)).isTrue();
        Files.delete(file);
        Files.createDirectory(file);
        assertThat(ProtectedSet.hasPsi(cgroup)).isFalse();
    }

    @Test
    void knowsWhichFieldsAFileFeeds() {
        assertThat(Sampler.fieldsOf(List.of("io.pressure")))
                .containsExactly(Field.IO_SOME_STALL_USEC, Field.IO_FULL_STALL_USEC);
    }
}
