package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.cli.client.AgentClient;
import io.ullage.core.workload.Level;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Uses strace to stop the agent at chosen system calls on its allocations file. */
@Timeout(300)
class DurabilityIT {
    private static Process serveTraced(Sandbox box, String call, String injection, String... options)
            throws IOException {
        assumeTrue(
                box.finish("sh", "-c", "strace -o /dev/null true").status() == 0,
                "needs strace, and the right to trace");
        List<String> words = new ArrayList<>(List.of(
                "strace", "-f", "-o", "trace", "-e", "trace=" + call, "-e", "inject=" + call + ":" + injection));
        Stream.of("", "allocations.log", "allocations.log.new")
                .forEach(name ->
                        words.addAll(List.of("-P", box.stateDir().resolve(name).toString())));
        words.addAll(List.of(box.serveCommand(options)));
        Process agent = box.launch(words.toArray(String[]::new));
        box.comesUp(agent);
        return agent;
    }

    private static Set<String> names(Sandbox box) {
        try (var client = new AgentClient(box.runDir())) {
            return client.pods().getPodsList().stream()
                    .map(pod -> pod.getPod().getName())
                    .collect(Collectors.toSet());
        }
    }

    /** A thread's first calls fall in the rewrite at start-up, and its later ones in an append. */
    @Test
    void noKillInAWriteLosesWhatWasAcknowledged() throws Exception {
        try (var box = Assume.sandbox("process")) {
            Process first = box.serve();
            box.admitIdlePods(2);
            Set<String> acknowledged = new HashSet<>(names(box));
            first.destroyForcibly().waitFor();
            Set<String> stages = new HashSet<>();
            for (String step : List.of(
                    "write:1",
                    "fdatasync:1",
                    "/^rename:1",
                    "fsync:1",
                    "openat:9",
                    "write:2",
                    "fdatasync:2",
                    "close:9")) {
                Process agent = serveTraced(box, step.split(":")[0], "signal=KILL:when=" + step.split(":")[1]);
                stages.add(agent.isAlive() ? "append" : "rewrite");
                try (var client = new AgentClient(box.runDir())) {
                    assertThatThrownBy(() -> IntStream.range(0, 20)
                                    .mapToObj(i -> "p" + UUID.randomUUID())
                                    .forEach(name -> {
                                        client.allocations(stub -> stub.admit(Sandbox.request(name, Level.SHARED, 0)));
                                        acknowledged.add(name);
                                    }))
                            .as(step)
                            .hasMessageContaining("no agent answers");
                }
                agent.waitFor();

                Process next = box.serve();
                assertThat(names(box)).as(step).containsAll(acknowledged);
                assertThat(box.events()).as(step).noneMatch(event -> event.contains("damaged"));
                next.destroyForcibly().waitFor();
            }
            assertThat(stages).hasSize(2);
        }
    }

    @Test
    void aStuckFsyncMakesTheAgentUnhealthy() throws Exception {
        try (var box = Assume.sandbox("process")) {
            int port = Sandbox.freePort();
            // The first is that of the rewrite at start-up, on another thread.
            serveTraced(box, "fdatasync", "delay_enter=20s:when=2", "--metrics", "127.0.0.1:" + port);
            assertThat(Sandbox.fetch(port, "/healthz")).isEqualTo("ok\n");

            CompletableFuture<Void> admissions = CompletableFuture.runAsync(() -> box.admitIdlePods(2));

            Await.eventually(() ->
                    assertThatThrownBy(() -> Sandbox.fetch(port, "/healthz")).hasMessageContaining("code: 503"));
            admissions.join();
            assertThat(Sandbox.fetch(port, "/healthz")).isEqualTo("ok\n");
        }
    }

    @Test
    void concurrentAdmissionsShareAnFsync() throws Exception {
        try (var box = Assume.sandbox("process");
                var client = new AgentClient(box.runDir())) {
            serveTraced(box, "fdatasync", "delay_enter=500ms");
            ExecutorService callers = Executors.newCachedThreadPool();

            IntStream.range(0, 40)
                    .mapToObj(i -> CompletableFuture.runAsync(
                            () -> client.allocations(stub -> stub.admit(Sandbox.request("p" + i, Level.SHARED, 0))),
                            callers))
                    .toList()
                    .forEach(CompletableFuture::join);

            callers.shutdown();
            assertThat(names(box)).hasSize(40);
            assertThat(Files.readAllLines(box.directory.resolve("trace")))
                    .filteredOn(line -> line.contains("fdatasync("))
                    .hasSizeBetween(2, 20);
        }
    }

    @Test
    void aFailedFsyncAdmitsNothingThenOrAfterARestart() throws Exception {
        try (var box = Assume.sandbox("process");
                var client = new AgentClient(box.runDir())) {
            Process agent = serveTraced(box, "fdatasync", "error=EIO:when=2");
            box.admitIdlePods(1);

            assertThatThrownBy(() -> client.allocations(stub -> stub.admit(Sandbox.request("lost", Level.SHARED, 0))))
                    .hasMessageContaining("cannot write");

            assertThat(names(box)).containsExactly("pod-0");
            agent.descendants().forEach(ProcessHandle::destroyForcibly);
            agent.waitFor();
            box.serve();
            assertThat(names(box)).containsExactly("pod-0");
        }
    }
}
