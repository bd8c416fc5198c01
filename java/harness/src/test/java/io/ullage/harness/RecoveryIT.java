package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.grpc.health.v1.HealthCheckRequest;
import io.grpc.health.v1.HealthCheckResponse.ServingStatus;
import io.grpc.health.v1.HealthGrpc;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.cli.client.AgentClient;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(180)
class RecoveryIT {
    private static Process sleeper(Sandbox box, String name, String level) throws IOException {
        Process process = box.startUllage(
                "run",
                "--qos",
                level,
                "--name",
                name,
                box.hasCgroups() ? "--cpu-limit=500m" : "--cpu=1m",
                "--",
                "sh",
                "-c",
                "echo up; exec sleep 120");
        assertThat(process.inputReader().readLine()).isEqualTo("up");
        return process;
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6})
    void afterAKillAtAnyMomentBatchStaysConfinedAndRestoreLeavesNoTrace(int seed) throws Exception {
        try (var box = Assume.sandbox("cgroup");
                var client = new AgentClient(box.runDir())) {
            Process agent = box.serve();
            List<Process> jobs = new ArrayList<>();
            for (int i = 0; i < 30; i++) {
                jobs.add(box.start(box.command("sleep", "120")));
            }
            List<Process> acknowledged = new CopyOnWriteArrayList<>();
            var admissions = CompletableFuture.runAsync(() -> jobs.forEach(job -> {
                client.allocations(
                        stub -> stub.admit(Sandbox.request("job-" + job.pid(), Level.RECLAIMED, (int) job.pid())));
                acknowledged.add(job);
            }));
            Polling.until(Duration.ofSeconds(30), () -> !acknowledged.isEmpty());
            LockSupport.parkNanos(new SplittableRandom(seed).nextLong(40_000_000));
            agent.destroyForcibly().waitFor();
            admissions.exceptionally(cutOff -> null).join();

            assertThat(box.scratch().batch().pids())
                    .containsAll(
                            acknowledged.stream().map(job -> (int) job.pid()).toList());
            assertThat(box.scratch().readBatch(Controller.CPU, "cpu.idle")).isEqualTo("1");
            assertThat(Long.parseLong(box.scratch().readBatch(Controller.MEMORY, "memory.limit_in_bytes")))
                    .isLessThan(ScratchCgroup.MEMORY_BYTES);
            if (seed % 2 == 0) {
                Process second = box.serve();
                assertThat(box.names())
                        .containsAll(acknowledged.stream()
                                .map(job -> "job-" + job.pid())
                                .toList());
                second.destroyForcibly().waitFor();
            }

            Sandbox.Outcome restored = box.ullage("restore", "--release");
            assertThat(restored.status()).as(restored.err()).isZero();
            assertThat(box.leftovers()).isEmpty();
            jobs.forEach(
                    job -> assertThat(Sandbox.placementOf(job.pid())).isEqualTo(Sandbox.placementOf(Procfs.ownPid())));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void restoreThawsAtOnceButEndsBatchOnlyWhenTold(String backend) throws Exception {
        try (var box = Assume.sandbox(backend)) {
            Process agent = box.serve();
            Process batch = sleeper(box, "batch", "reclaimed");
            Process service = sleeper(box, "web", "shared");
            assertThat(box.ullage("restore", "--evict").err()).contains("pid " + agent.pid());
            agent.destroyForcibly().waitFor();
            if (backend.equals("cgroup")) {
                KernelFiles.write(box.scratch().batch().file(Controller.FREEZER, "freezer.state"), "FROZEN");
            } else {
                Sandbox.signal(batch, Signal.STOP);
            }

            Sandbox.Outcome refused = box.ullage("restore");
            assertThat(refused.status()).isOne();
            assertThat(refused.err()).contains("default/batch", "--evict", "--release");
            // The tree's freezer is Ullage's, but that signal was not.
            assertThat(KernelFiles.readAfter(Procfs.of((int) batch.pid()).resolve("status"), "State:"))
                    .startsWith(backend.equals("cgroup") ? "S" : "T");

            assertThat(box.ullage("restore", "--evict").status()).isZero();
            assertThat(batch.waitFor()).isEqualTo(128 + 15);
            assertThat(Sandbox.placementOf(service.pid())).isEqualTo(Sandbox.placementOf(Procfs.ownPid()));
            assertThat(box.ullage("restore").status()).as("a second time").isZero();
        }
    }

    @ParameterizedTest
    @CsvSource({"cgroup, default", "cgroup, recovered", "process, recovered"})
    void damagedStateIsSetAsideAndRebuiltFromWhatRuns(String backend, String namespace) throws Exception {
        try (var box = Assume.sandbox(backend)) {
            Process agent = box.serve();
            Process batch = sleeper(box, "batch", "reclaimed");
            // Events are written after the reply.
            eventually(() ->
                    assertThat(box.stateDir().resolve("events.log")).content().contains("admitted"));
            agent.destroyForcibly().waitFor();
            Files.writeString(box.stateDir().resolve("allocations.log"), "\0\0garbage\n");
            if (backend.equals("cgroup") && namespace.equals("recovered")) {
                Files.setAttribute(
                        KernelFiles.subdirectories(box.scratch().batch().directory(Controller.CPU))
                                .get(0),
                        "user:ullage",
                        new byte[1]);
            }

            box.serve();
            JsonNode pod = box.ullage("get", "-o", "json").json().at("/pods/0");
            assertThat(List.of(
                            pod.get("namespace").asText(),
                            pod.get("level").asText(),
                            pod.get("pid").asText()))
                    .containsExactly(namespace, "reclaimed", "" + batch.pid());
            assertThat(box.stateDir().resolve("allocations.log.damaged")).hasContent("\0\0garbage");
            assertThat(box.events())
                    .anyMatch(event -> event.startsWith("repaired") && event.contains("allocations.log"))
                    .anyMatch(event -> event.startsWith("repaired " + namespace + "/"))
                    .anyMatch(event -> event.startsWith("admitted default/batch"));
        }
    }

    @Test
    void aLostRequestIsNotGuessedFromAWeight() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Process agent = box.serve();
            Process web = box.startUllage("run", "--cpu", "700m", "--", "sh", "-c", "echo up; exec sleep 120");
            assertThat(web.inputReader().readLine()).isEqualTo("up");
            Path pod = CgroupMounts.read()
                    .of((int) web.pid())
                    .directory(Controller.CPU)
                    .getParent();
            agent.destroyForcibly().waitFor();
            assertThat(pod.resolve("cpu.shares")).hasContent("716");
            Files.delete(box.stateDir().resolve("allocations.log"));
            Files.setAttribute(pod, "user:ullage", new byte[1]);

            box.serve();
            assertThat(box.ullage("get", "-o", "json")
                            .json()
                            .at("/pods/0/containers/0/requests/cpu")
                            .asText())
                    .as("the least that keeps it Burstable")
                    .isEqualTo("1m");
        }
    }

    @Test
    void stateFromANewerReleaseIsRefusedUntouched() throws Exception {
        try (var box = Assume.sandbox("process")) {
            String header = "{\"format\":\"ullage-journal\",\"version\":99}";
            var crc = new CRC32C();
            crc.update(header.getBytes(UTF_8));
            String content = "%08x %s\n".formatted(crc.getValue(), header);
            Path journal =
                    Files.writeString(Files.createDirectory(box.stateDir()).resolve("journal.log"), content);
            Sandbox.Outcome outcome = box.finish(box.serveCommand());
            assertThat(outcome.status()).isOne();
            assertThat(outcome.err()).contains("format version 99");
            assertThat(Files.readString(journal)).isEqualTo(content);
        }
    }

    @Test
    void whatCannotBeWrittenIsNotAdmitted() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            Files.delete(box.stateDir().resolve("allocations.log"));
            Path problem = Files.createDirectory(box.stateDir().resolve("allocations.log.new"));
            Sandbox.Outcome outcome = box.ullage("run", "--qos", "reclaimed", "touch", "ran");
            assertThat(outcome.status()).isEqualTo(125);
            assertThat(outcome.err()).contains("cannot write");
            assertThat(box.names()).isEmpty();
            assertThat(KernelFiles.subdirectories(box.scratch().batch().directory(Controller.CPU)))
                    .isEmpty();

            Files.delete(problem);
            assertThat(box.ullage("run", "true").status()).isZero();
        }
    }

    private static ServingStatus healthOf(AgentClient client) {
        return client.call(channel -> HealthGrpc.newBlockingStub(channel)
                .check(HealthCheckRequest.getDefaultInstance())
                .getStatus());
    }

    @Test
    void aReleaseIsNotAcknowledgedNorTheAgentHealthyUntilItIsWritten() throws Exception {
        try (var box = Assume.sandbox("process");
                var client = new AgentClient(box.runDir())) {
            int port = Sandbox.freePort();
            Process agent = box.serve("--metrics", "127.0.0.1:" + port);
            assertThat(healthOf(client)).isEqualTo(ServingStatus.SERVING);
            box.admitIdlePods(1);
            Files.delete(box.stateDir().resolve("allocations.log"));
            Path problem = Files.createDirectory(box.stateDir().resolve("allocations.log.new"));

            Process deletion = box.startUllage("delete", "pod-0");
            eventually(() ->
                    assertThatThrownBy(() -> Sandbox.fetch(port, "/healthz")).hasMessageContaining("code: 503"));
            eventually(() -> assertThat(healthOf(client)).isEqualTo(ServingStatus.NOT_SERVING));
            assertThat(box.names()).containsExactly("pod-0");
            assertThat(deletion.isAlive() || deletion.exitValue() != 0)
                    .as("it is not acknowledged")
                    .isTrue();

            Files.delete(problem);
            eventually(() -> assertThat(box.names()).isEmpty());
            assertThat(Sandbox.fetch(port, "/healthz")).isEqualTo("ok\n");
            eventually(() -> assertThat(healthOf(client)).isEqualTo(ServingStatus.SERVING));
            agent.destroyForcibly().waitFor();
            box.serve();
            assertThat(box.names()).isEmpty();
        }
    }

    @Test
    void aSecondAgentIsRefusedAndACleanStopLeavesNothing() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Process agent = box.serve();
            for (String[] options : new String[][] {{}, {"--state-dir", "other", "--run-dir", "other"}}) {
                Sandbox.Outcome second = box.finish(box.serveCommand(options));
                assertThat(second.status()).isOne();
                assertThat(second.err()).contains("pid " + agent.pid());
            }
            assertThat(box.ullage("run", "true").status()).isZero();
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("released")));
            agent.destroy();
            assertThat(agent.waitFor()).isZero();
            assertThat(box.leftovers()).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void whatCannotBeReadForWantOfDescriptorsIsNotTakenForGone(String backend) throws Exception {
        try (var box = Assume.sandbox(backend)) {
            Process agent = box.serve();
            sleeper(box, "web", "shared");

            Sandbox.limitDescriptors(agent, 3);
            eventually(() -> assertThat(box.agentLog()).content().containsPattern("cannot read .*Too many open files"));
            Sandbox.limitDescriptors(agent, Procfs.descriptorLimit());

            box.admitIdlePods(1);
            assertThat(box.names()).containsExactlyInAnyOrder("web", "pod-0");
            assertThat(box.events()).noneMatch(event -> event.matches("(released|repaired) .*"));
        }
    }

    @Test
    void aFullDiskStopsNeitherARestartNorARestore() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            StateDisk disk = box.mountStateDisk();
            box.configure("cpuManagerReconcilePeriod: 500ms");
            Process agent = box.serve();
            Process ending = sleeper(box, "ending", "shared");
            sleeper(box, "batch", "reclaimed");
            agent.destroyForcibly().waitFor();
            ending.destroyForcibly().waitFor();
            disk.fill();

            agent = box.serve();
            assertThat(box.names()).contains("batch");
            assertThat(box.ullage("run", "true").err()).contains("cannot write");
            assertThat(box.events()).noneMatch(event -> event.contains("removed its cgroup"));
            agent.destroyForcibly().waitFor();

            assertThat(box.ullage("restore", "--release").status()).isZero();
            disk.makeRoom();
            assertThat(box.leftovers()).isEmpty();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {".new", "."})
    void restoreRemovesWhatAStartWasMakingWhenItWasKilled(String unfinished) throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Process agent = box.launch(box.serveCommand());
            while (agent.isAlive()
                    && !Files.exists(AgentSocket.in(box.runDir()))
                    && KernelFiles.list(box.runDir()).stream()
                            .noneMatch(name -> name.startsWith(unfinished) || name.endsWith(unfinished))) {
                LockSupport.parkNanos(500_000);
            }
            agent.destroyForcibly().waitFor();

            assertThat(box.ullage("restore").status()).isZero();

            assertThat(box.leftovers()).isEmpty();
        }
    }

    @Test
    void treesThatAreRemovedWhileEmptyAreMadeAgain() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Process agent = box.serve();
            box.scratch().batch().remove();
            box.scratch().cgroup().resolve("ullage").remove();

            assertThat(box.ullage("run", "--qos", "shared", "true").status()).isZero();
            assertThat(box.ullage("run", "--qos", "reclaimed", "true").status()).isZero();

            assertThat(box.scratch().readBatch(Controller.CPU, "cpu.idle")).isEqualTo("1");
            eventually(() -> assertThat(
                            Long.parseLong(box.scratch().readBatch(Controller.MEMORY, "memory.limit_in_bytes")))
                    .isLessThan(ScratchCgroup.MEMORY_BYTES));
            assertThat(box.finish(box.serveCommand("--state-dir", "other", "--run-dir", "other"))
                            .err())
                    .contains("pid " + agent.pid());
        }
    }

    @Test
    void aClientThatComesWhileDescriptorsAreOutIsServedAfterwards() throws Exception {
        try (var box = Assume.sandbox("process");
                var client = new AgentClient(box.runDir())) {
            Process agent = box.serve();

            Sandbox.limitDescriptors(agent, 3);
            var pods = CompletableFuture.supplyAsync(client::pods);
            eventually(() -> assertThat(box.agentLog()).content().containsPattern("accept.*Too many open files"));
            Sandbox.limitDescriptors(agent, Procfs.descriptorLimit());

            assertThat(pods).succeedsWithin(Duration.ofSeconds(30));
        }
    }
}
