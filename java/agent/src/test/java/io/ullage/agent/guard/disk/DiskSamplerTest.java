package io.ullage.agent.guard.disk;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.lending.DiskLending;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.disk.Disk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DiskSamplerTest {
    private static final Disk DISK = new Disk("sda", "8:0");

    @TempDir
    Path directory;

    private final DiskSampler readings = new DiskSampler();
    private long nowNs = System.nanoTime();

    private DiskLending.Reading after(long ms, long stallUsec, Long reads) throws IOException {
        nowNs += TimeUnit.MILLISECONDS.toNanos(ms);
        Files.writeString(
                directory.resolve("io.pressure"), "some avg10=0.00 total=" + stallUsec + "\nfull avg10=0.00 total=0\n");
        Files.writeString(
                directory.resolve("io.stat"), reads == null ? "" : "8:0 rbytes=" + 4096 * reads + " rios=" + reads);
        var cgroup = new Cgroup(
                Map.of(Controller.CPU, directory, Controller.BLKIO, directory, Controller.UNIFIED, directory));
        readings.readNeighbours(Map.of("db", cgroup), nowNs);
        return readings.of(DISK);
    }

    @Test
    void aServiceThatNoLongerWaitsStillUsesTheDisk() throws IOException {
        try (readings) {
            after(40, 0, 0L);
            assertThat(after(40, 20_000, 10L).stallPermille()).isEqualTo(500);
            assertThat(after(40, 20_000, 20L).protectedUsesIt()).isTrue();
            assertThat(after(40, 20_000, 20L).protectedUsesIt()).isFalse();
        }
    }

    @Test
    void aStallIsNotPutDownToADiskThatWasUsedBeforeTheFirstReading() throws IOException {
        try (readings) {
            after(40, 0, 500L);
            assertThat(after(40, 20_000, 500L).protectedUsesIt()).isFalse();
        }
    }

    @Test
    void norToOneThatWasUsedLongAgo() throws IOException {
        try (readings) {
            after(40, 0, 0L);
            assertThat(after(5000, 200_000, 500L).protectedUsesIt()).isFalse();
            for (int tick = 0; tick < 500; tick++) {
                after(40, 200_000, tick < 400 ? 500L : 600L);
            }
            assertThat(after(40, 220_000, 600L).protectedUsesIt()).isFalse();
        }
    }

    @Test
    void theFirstStallAfterALongCalmCountsAtOnce() throws IOException {
        try (readings) {
            for (int tick = 0; tick < 500; tick++) {
                after(40, 0, 0L);
            }
            assertThat(after(40, 20_000, 10L).stallPermille()).isEqualTo(500);
        }
    }

    @Test
    void withNoCountersItDoesSoForASecond() throws IOException {
        try (readings) {
            after(40, 0, null);
            after(40, 20_000, null);
            assertThat(after(900, 20_000, null).protectedUsesIt()).isTrue();
            assertThat(after(200, 20_000, null).protectedUsesIt()).isFalse();
        }
    }
}
