package io.ullage.linux.backend.kubelet;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ContainerUnitUpdatesTest {
    private final List<String> sent = new ArrayList<>();
    private final ContainerUnitUpdates updates =
            new ContainerUnitUpdates((unit, masks) -> sent.add(unit + " " + masks.get("AllowedCPUs")));
    private Path scope;
    private Cgroup container;
    private Process runcInit;

    @BeforeEach
    void create(@TempDir Path root) throws IOException {
        scope = Files.createDirectory(root.resolve("a.scope"));
        container =
                new Cgroup(Arrays.stream(Controller.values()).collect(Collectors.toMap(each -> each, each -> scope)));
        // A shell with runc's arguments, which says when it has them and lasts until its stdin closes.
        Files.writeString(root.resolve("init"), "echo; read -r _");
        runcInit = new ProcessBuilder("bash", "-c", "exec -a /usr/sbin/runc bash init")
                .directory(root.toFile())
                .start();
        assertThat(runcInit.getInputStream().read()).isEqualTo('\n');
    }

    @AfterEach
    void end() {
        runcInit.destroy();
    }

    private void holds(long... pids) throws IOException {
        Files.write(
                scope.resolve("cgroup.procs"),
                Arrays.stream(pids).mapToObj(Long::toString).toList());
    }

    private void put(int cpu) {
        updates.put(container, Map.of("AllowedCPUs", IdSet.of(cpu)));
    }

    @Test
    void theLatestCpusAreSentOnceRuncHasStartedTheContainer() throws IOException {
        holds();
        put(1);
        holds(runcInit.pid());
        put(2);
        updates.retry();
        assertThat(sent).isEmpty();

        holds(ProcessHandle.current().pid());
        updates.retry();
        updates.retry();
        assertThat(sent).containsExactly("a.scope 2");
    }

    @Test
    void anExecHoldsNothingBackAndOlderCpusDoNotFollow() throws IOException {
        holds(runcInit.pid());
        put(1);
        holds(runcInit.pid(), ProcessHandle.current().pid());
        put(2);
        updates.retry();
        assertThat(sent).containsExactly("a.scope 2");
    }

    @Test
    void aContainerThatHasGoneIsForgotten() throws IOException {
        put(1);
        Files.delete(scope);
        updates.retry();

        Files.createDirectory(scope);
        holds(ProcessHandle.current().pid());
        updates.retry();
        assertThat(sent).isEmpty();
    }
}
