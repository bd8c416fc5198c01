package io.ullage.linux.disk;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.quantity.DiskRate;
import io.ullage.core.quantity.IoBytes;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BlockIoTest {
    @TempDir
    Path directory;

    private BlockIo onV2() {
        return new BlockIo(new Cgroup(
                Map.of(Controller.UNIFIED, directory, Controller.CPU, directory, Controller.BLKIO, directory)));
    }

    @Test
    void addsReadsToWritesAndLeavesOutDiscards() throws IOException {
        Files.writeString(
                directory.resolve("io.stat"), "8:0 rbytes=100 wbytes=20 rios=3 wios=4 dbytes=999 dios=9\n8:16\n");
        assertThat(onV2().totals()).isEqualTo(Map.of("8:0", new DiskRate(120, 7), "8:16", new DiskRate(0, 0)));
        assertThat(onV2().bytes()).isEqualTo(Map.of("8:0", new IoBytes(100, 20), "8:16", IoBytes.NONE));
    }

    @Test
    void capsBothDirectionsInOneWrite() throws IOException {
        assertThat(onV2().canCap()).isFalse();
        Path max = Files.createFile(directory.resolve("io.max"));
        onV2().cap(new Disk("sda", "8:0"), new DiskRate(4096, Long.MAX_VALUE));
        assertThat(max).hasContent("8:0 rbps=4096 wbps=4096 riops=max wiops=max");
    }
}
