package io.ullage.linux.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.sampling.Field;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SamplerTest {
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
    void readsAnExpensiveFileOnlyWhenAsked(@TempDir Path directory) throws IOException {
        Path usage = Files.writeString(directory.resolve("memory.current"), "1\n");
        Path stat = Files.writeString(directory.resolve("memory.stat"), "anon 1\n");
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
    void leavesOutTheDearFilesOfACgroupThatSleeps(@TempDir Path directory) throws IOException {
        Path cpu = Files.writeString(directory.resolve("cpu.stat"), "usage_usec 1\n");
        Path stall = directory.resolve("io.pressure");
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
    void aRowThatTakesASleepersPlaceIsReadWhole(@TempDir Path directory) throws IOException {
        List<Path> files = List.of(
                Files.writeString(directory.resolve("cpu.stat"), "usage_usec 1\n"),
                Files.writeString(directory.resolve("memory.stat"), "anon 7\n"));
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
    void knowsWhichFieldsAFileFeeds() {
        assertThat(Sampler.fieldsOf(List.of("io.pressure")))
                .containsExactly(Field.IO_SOME_STALL_USEC, Field.IO_FULL_STALL_USEC);
    }
}
