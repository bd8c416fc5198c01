package io.ullage.linux.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DisksTest {
    @TempDir
    Path sys;

    private Path device(String path, String number) throws IOException {
        Path directory = Files.createDirectories(sys.resolve("devices").resolve(path));
        Files.writeString(directory.resolve("dev"), number + "\n");
        return directory;
    }

    private void stack(Path upper, Path... lower) throws IOException {
        for (Path each : lower) {
            Files.createSymbolicLink(
                    Files.createDirectories(upper.resolve("slaves")).resolve(each.getFileName()), each);
        }
    }

    private void serve(Path file, Path device) throws IOException {
        long id = (long) Files.getAttribute(file, "unix:dev");
        long minor = (id & 0xff) | (id >> 12 & 0xfff00);
        Files.createSymbolicLink(
                Files.createDirectories(sys.resolve("dev/block")).resolve((id >> 8 & 0xfff) + ":" + minor), device);
    }

    @Test
    void findsTheDisksBehindALoopDeviceOnLvmOnPartitions() throws IOException {
        device("sda", "8:0");
        Path partition = device("sda/sda2", "8:2");
        Files.writeString(partition.resolve("partition"), "2");
        Path volume = device("dm-0", "253:0");
        stack(volume, partition, device("nvme0n1", "259:0"));
        Path loop = device("loop0", "7:0");
        Files.writeString(Files.createDirectory(loop.resolve("loop")).resolve("backing_file"), sys + "\n");
        serve(sys, volume);
        serve(Procfs.ROOT, loop);

        assertThat(new Disks(sys).behind(Procfs.ROOT))
                .containsExactly(new Disk("nvme0n1", "259:0"), new Disk("sda", "8:0"));
    }

    @Test
    void aFileSystemWithNoDeviceIsAnErrorWithAFix() {
        assertThatThrownBy(() -> new Disks(sys).behind(Procfs.ROOT)).hasMessageContaining("name its device");
    }
}
