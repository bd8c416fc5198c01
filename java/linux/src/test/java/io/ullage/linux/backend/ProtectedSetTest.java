package io.ullage.linux.backend;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ProtectedSetTest {
    @Test
    void aPressureFileThatCannotBeReadIsNoSourceOfStall(@TempDir Path directory) throws IOException {
        var cgroup = new Cgroup(Map.of(Controller.UNIFIED, directory));
        Path file = Files.writeString(directory.resolve("cpu.pressure"), "some total=0\n");
        assertThat(ProtectedSet.hasPsi(cgroup)).isTrue();
        Files.delete(file);
        Files.createDirectory(file);
        assertThat(ProtectedSet.hasPsi(cgroup)).isFalse();
    }
}
