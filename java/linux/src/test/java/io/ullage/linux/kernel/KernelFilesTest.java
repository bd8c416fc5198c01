package io.ullage.linux.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KernelFilesTest {
    @Test
    void findsSubdirectoriesWithAndWithoutADotInOrder(@TempDir Path cgroup) throws IOException {
        List<Path> children = List.of(cgroup.resolve("a.service"), cgroup.resolve("pod"), cgroup.resolve("z.scope"));
        for (Path child : children) {
            Files.createDirectory(child);
        }
        Files.createFile(cgroup.resolve("cpu.stat"));
        Files.createFile(cgroup.resolve("tasks"));
        Files.createSymbolicLink(cgroup.resolve("link"), children.get(0));

        assertThat(KernelFiles.subdirectories(cgroup)).isEqualTo(children);
        assertThat(KernelFiles.subdirectories(children.get(0))).isEmpty();
    }
}
