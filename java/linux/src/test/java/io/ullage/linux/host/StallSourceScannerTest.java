package io.ullage.linux.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.backend.ProtectedSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.SampleFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StallSourceScannerTest {
    @TempDir
    Path top;

    @Test
    void aCgroupWithAQuotaIsWatchedApartFromItsSiblings() throws IOException {
        for (String path : List.of("user", "system/web", "system/capped")) {
            Files.createDirectories(top.resolve(path));
        }
        Files.writeString(top.resolve("system/capped/cpu.max"), "10000 100000");
        var scanner = scanner("");

        scanner.step(false, IdSet.of(0), false);
        assertThat(scanner.sources()).isEmpty();
        scanner.step(false, IdSet.of(0), true);

        assertThat(scanner.cgroups()).containsOnlyKeys("cgroup user", "cgroup system");
        assertThat(scanner.sources()).containsOnlyKeys("cgroup user", "cgroup web", "cgroup capped");
        assertThat(scanner.sources().get("cgroup web").throttling()).isEmpty();
        assertThat(scanner.sources().get("cgroup capped").throttling())
                .containsExactly(top.resolve("system/capped/cpu.stat"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"agent", "system/agent"})
    void theAgentsOwnWaitsAreNoStall(String home) throws IOException {
        Files.createDirectories(top.resolve("system/web"));
        Path members = Files.createDirectories(top.resolve(home)).resolve("cgroup.procs");
        var scanner = scanner(home);

        Files.writeString(members, Procfs.ownPid() + "\n");
        scanner.step(false, IdSet.of(0), true);
        assertThat(scanner.sources()).containsOnlyKeys(home.equals("agent") ? "cgroup system" : "cgroup web");

        long stranger = ProcessHandle.current().parent().orElseThrow().pid();
        Files.writeString(members, Procfs.ownPid() + "\n" + stranger + "\n");
        scanner.step(false, IdSet.of(0), true);
        assertThat(scanner.sources()).containsKey("cgroup agent");
    }

    private StallSourceScanner scanner(String agentPath) {
        var root = new Cgroup(Map.of(Controller.CPU, top, Controller.UNIFIED, top));
        var levels = new LevelProbe() {
            @Override
            public Optional<ProtectedSet> protectedSet(boolean capacityLimited) {
                return Optional.of(ProtectedSet.in(root, root.resolve("batch")));
            }

            @Override
            public SampleFiles useOf(Level level) {
                return SampleFiles.NONE;
            }

            @Override
            public Set<Integer> pidsOf(Level level) {
                return Set.of();
            }
        };
        return new StallSourceScanner(levels, root.resolve(agentPath));
    }
}
