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
    void aRowAtRestGivesOnlyItsCpuTimeUntilItIsReadWhole(@TempDir Path directory) throws IOException {
        Path throttling = Files.writeString(directory.resolve("cpu.stat"), "throttled_time 1000\n");
        Path cpu = Files.writeString(directory.resolve("cpuacct.usage"), "1000\n");
        Path stall = Files.writeString(directory.resolve("io.pressure"), "some total=1\n");
        try (var sampler = new Sampler(10)) {
            int row = sampler.add(List.of(throttling, cpu, stall));
            sampler.sweep(true);
            sampler.rest(row, true);
            Files.writeString(throttling, "throttled_time 3000\n");
            Files.writeString(cpu, "4000\n");
            Files.writeString(stall, "some total=5\n");
            List<Field> fields = List.of(Field.CPU_THROTTLED_USEC, Field.CPU_USAGE_USEC, Field.IO_SOME_STALL_USEC);

            sampler.sweep(true);
            assertThat(fields).map(field -> sampler.growth(row, field)).containsExactly(0L, 3L, 0L);
            sampler.readWhole(row);
            assertThat(fields).map(field -> sampler.growth(row, field)).containsExactly(2L, 3L, 4L);

            sampler.rest(row, false);
            Files.writeString(throttling, "throttled_time 4000\n");
            Files.writeString(stall, "some total=6\n");
            sampler.sweep(false);
            assertThat(fields).map(field -> sampler.growth(row, field)).containsExactly(1L, 0L, 0L);
        }
    }

    @Test
    void aRowThatTakesThePlaceOfOneAtRestIsReadWhole(@TempDir Path directory) throws IOException {
        List<Path> files = List.of(
                Files.writeString(directory.resolve("cpu.stat"), "usage_usec 1\n"),
                Files.writeString(directory.resolve("memory.stat"), "anon 7\n"));
        try (var sampler = new Sampler(10)) {
            int sleeper = sampler.add(files);
            sampler.rest(sleeper, true);
            sampler.remove(sleeper);
            int row = sampler.add(files);
            sampler.sweep(false);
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
