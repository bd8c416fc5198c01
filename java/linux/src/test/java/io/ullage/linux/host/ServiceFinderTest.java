package io.ullage.linux.host;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServiceFinderTest {
    @TempDir
    Path root;

    private ServiceFinder finder(Function<Controller, String> mountOf) {
        return new ServiceFinder(
                new Cgroup(Arrays.stream(Controller.values())
                        .collect(Collectors.toMap(each -> each, each -> root.resolve(mountOf.apply(each))))),
                new CgroupHierarchy("ullage"));
    }

    private void write(String file, String text) throws IOException {
        Files.createDirectories(root.resolve(file).getParent());
        Files.writeString(root.resolve(file), text);
    }

    @Test
    void findsWhatRunsOutsideItsOwnTreesAndTheIdleClass() throws IOException {
        List<String> services = List.of(
                "docker/abc",
                "init.scope",
                "system.slice/cron.service",
                "system.slice/system-postgresql.slice/postgresql@15-main.service");
        for (String path : services) {
            write(path + "/cgroup.events", "populated 1\n");
        }
        for (String path : List.of(
                "system.slice/cron.service/worker",
                "ullage.slice/a.scope",
                "ullage_reclaimed.slice/backup.service",
                "ullage-reclaimed/pod1",
                "idle.slice/a.service")) {
            write(path + "/cgroup.events", "populated 1\n");
        }
        write("idle.slice/cpu.idle", "1\n");
        write("system.slice/dev-mqueue.mount/cgroup.events", "populated 0\nfrozen 1\n");

        assertThat(finder(controller -> "").paths()).containsExactlyElementsOf(services);
    }

    @Test
    void aUsersSessionsAreOneServiceAndSoIsACgroupWithProcessesOfItsOwn() throws IOException {
        for (String path : List.of(
                "user.slice/user-1000.slice", "user.slice/user-1000.slice/session-4.scope", "app", "app/helper")) {
            write(path + "/cgroup.events", "populated 1\n");
        }
        write("app/cgroup.procs", "7\n");

        assertThat(finder(controller -> "").paths()).containsExactly("app", "user.slice/user-1000.slice");
    }

    @Test
    void besideV1AServiceIsReadWhereverItIs() throws IOException {
        for (String file : List.of("cgroup.events", "cpu.stat", "cpu.pressure")) {
            write("unified/a.service/" + file, "");
        }
        write("memory/docker/b/cgroup.procs", "7\n");
        write("memory/docker/empty/cgroup.procs", "");
        write("cpuacct/docker/b/cpuacct.usage", "");
        ServiceFinder finder = finder(Controller::label);

        assertThat(finder.paths()).containsExactly("a.service", "docker/b");
        assertThat(finder.sourcesOf("a.service").rows().get(0))
                .containsExactlyInAnyOrder(
                        root.resolve("unified/a.service/cpu.stat"), root.resolve("unified/a.service/cpu.pressure"));
        assertThat(finder.sourcesOf("docker/b").rows().get(0))
                .containsExactly(root.resolve("cpuacct/docker/b/cpuacct.usage"));
    }
}
