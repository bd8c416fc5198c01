package io.ullage.agent.sampling;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.workload.Level;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.sampling.Sampler;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UsageTableTest {
    private static final long SECOND_NS = 1_000_000_000;

    @Test
    void samplingManyWorkloadsAllocatesNothing(@TempDir Path directory) throws IOException {
        Path usage = Files.writeString(directory.resolve("cpu.stat"), "usage_usec 0\n");
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        try (var sampler = new Sampler(1000);
                var table = new SampleTable(directory)) {
            var rows = new UsageTable(sampler, table);
            rows.follow(
                    IntStream.range(0, 250)
                            .mapToObj(i -> new UsageTable.Subject(
                                    "pod-" + i, Level.SHARED, SampleFiles.row(List.of(usage)), 0, false))
                            .toList(),
                    500);
            long least = Long.MAX_VALUE;
            for (int second = 0; second < 20; second++) {
                Files.writeString(usage, "usage_usec " + 250_000 * second + "\n");
                long before = threads.getCurrentThreadAllocatedBytes();
                sampler.sweep(true);
                rows.measure(SECOND_NS, true);
                least = Math.min(least, threads.getCurrentThreadAllocatedBytes() - before);
            }
            assertThat(least).isZero();
            assertThat(rows.usages())
                    .hasSize(250)
                    .allMatch(row -> row.millicores() == 250 && row.meanMillicores() == 250);
        }
    }
}
