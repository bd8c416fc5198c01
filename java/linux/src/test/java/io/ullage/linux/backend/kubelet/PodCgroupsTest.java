package io.ullage.linux.backend.kubelet;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PodCgroupsTest {
    private static final String ID = "ab".repeat(32);

    @TempDir
    Path root;

    private Cgroup top() {
        return new Cgroup(Arrays.stream(Controller.values()).collect(Collectors.toMap(each -> each, each -> root)));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "kubepods/podu-1",
                "custom/tree/kubepods/burstable/podu-1",
                "kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-podu_1.slice",
                "kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-podu_1.slice"
            })
    void findsAPodBelowAnyRoot(String path) throws IOException {
        Files.createDirectories(root.resolve(path));
        assertThat(new PodCgroups(top()).find("u-1")).contains(path);
    }

    @Test
    void aPodIsBeingMadeUntilItHasAWeightOrAnythingInIt() throws IOException {
        assertThat(PodCgroups.isBeingMade(top())).as("with no controller yet").isTrue();
        Files.writeString(root.resolve("cpu.weight"), "1\n");
        assertThat(PodCgroups.isBeingMade(top())).isFalse();
        Files.writeString(root.resolve("cpu.weight"), "100\n");
        assertThat(PodCgroups.isBeingMade(top())).as("with the kernel's weight").isTrue();
        Files.writeString(root.resolve("cgroup.procs"), "7\n");
        assertThat(PodCgroups.isBeingMade(top())).as("with a process").isFalse();
        Files.delete(root.resolve("cgroup.procs"));
        Files.createDirectory(root.resolve("cri-containerd-" + ID + ".scope"));
        assertThat(PodCgroups.isBeingMade(top())).as("with a container").isFalse();
    }

    @Test
    void aMonitorIsNoProcessOfItsPod() throws IOException {
        ProcessHandle self = ProcessHandle.current();
        Path container = Files.createDirectory(root.resolve("crio-" + ID + ".scope"));
        Path monitor = Files.createDirectory(root.resolve("crio-conmon-" + ID + ".scope"));
        Files.writeString(container.resolve("cgroup.procs"), self.pid() + "\n");
        Files.writeString(
                monitor.resolve("cgroup.procs"), self.parent().orElseThrow().pid() + "\n");
        assertThat(PodCgroups.processesOf(top())).extracting(ProcessId::pid).containsExactly((int) self.pid());
    }

    @Test
    void leavesANodeInsideAContainerAlone() throws IOException {
        Files.createDirectories(root.resolve("system.slice/docker-" + ID + ".scope/kubepods/podu-1"));
        assertThat(new PodCgroups(top()).find("u-1")).isEmpty();
    }

    @Test
    void takesTheLeafOfCrunAndNotTheMonitorOfCrio() throws IOException {
        String scope = "crio-" + ID + ".scope";
        Files.createDirectories(root.resolve(scope + "/container"));
        Files.createDirectories(root.resolve("crio-conmon-" + ID + ".scope"));

        assertThat(PodCgroups.containersOf(top()))
                .containsExactly(
                        Map.entry(top().resolve(scope), ID), Map.entry(top().resolve(scope + "/container"), ID));
        assertThat(PodCgroups.unitOf(top().resolve(scope + "/container"))).isEqualTo(scope);
    }
}
