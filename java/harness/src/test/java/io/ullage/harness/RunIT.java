package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.common.collect.Iterators;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.AdmitResponse;
import io.ullage.api.v1.ListRequest;
import io.ullage.api.v1.PodList;
import io.ullage.api.v1.ReleaseRequest;
import io.ullage.cli.client.AgentClient;
import io.ullage.core.journal.Priorities;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.process.ProcessPriorities;
import java.io.BufferedReader;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class RunIT {
    @Test
    void isReleasedThoughItsParentNeverReapsIt() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            box.start(box.command("sh", "-c", "\"$0\" run --name job -- true & exec sleep 60", Sandbox.LAUNCHER));
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("released default/job")));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void becomesTheCommandAtTheLowestPriorityAndIsReleasedWithItsLastProcess(String backend) throws Exception {
        try (var box = Assume.sandbox(backend)) {
            box.serve();
            Process job = box.startUllage(
                    "--verbose",
                    "run",
                    "--qos",
                    "reclaimed",
                    "--name",
                    "job",
                    "--cpu",
                    "0.5",
                    "sh",
                    "-c",
                    "echo $$; printf '%s|' \"$@\"; echo; read line; echo $line; (sleep 60 & echo $!); exit 7",
                    "sh",
                    "two words",
                    "@config.yaml",
                    "--name",
                    "",
                    "*");
            BufferedReader out = job.inputReader();
            assertThat(out.readLine()).isEqualTo("" + job.pid());
            assertThat(out.readLine()).isEqualTo("two words|@config.yaml|--name||*|");

            Priorities priorities = ProcessPriorities.of((int) job.pid());
            assertThat(List.of(priorities.nice(), priorities.oomScoreAdj(), priorities.ioPriority() >> 13))
                    .containsExactly(19, 1000, 3);
            JsonNode pod = box.ullage("get", "job", "-o", "json").json().at("/pods/0");
            assertThat(pod.get("level").asText()).isEqualTo("reclaimed");
            if (backend.equals("cgroup")) {
                Cgroup cgroup =
                        box.scratch().cgroup().resolve(pod.at("/cgroup/path").asText());
                assertThat(cgroup.pids()).containsExactly((int) job.pid());
                assertThat(cgroup.file(Controller.CPU, "cpu.shares")).hasContent("512");
                assertThat(box.scratch().readBatch(Controller.CPU, "cpu.idle")).isEqualTo("1");
            } else {
                assertThat(priorities.schedulerPolicy()).as("SCHED_IDLE").isEqualTo(5);
                assertThat(pod.get("cgroup").isNull()).isTrue();
            }

            job.getOutputStream().write("typed\n".getBytes(UTF_8));
            job.getOutputStream().close();
            assertThat(out.readLine()).isEqualTo("typed");
            long orphan = Long.parseLong(out.readLine());
            assertThat(job.waitFor()).isEqualTo(7);
            assertThat(box.ullage("run", "--name", "job", "true").err())
                    .as("its orphan still runs")
                    .contains("AlreadyExists");
            ProcessHandle.of(orphan).orElseThrow().destroy();
            eventually(() -> assertThat(box.events()).contains("released default/job its last process ended"));
            assertThat(box.ullage("get", "job").status()).isOne();
        }
    }

    @Test
    void itsOwnFailuresAre125AndRunNothing() throws Exception {
        try (var box = Assume.sandbox("process")) {
            Map<List<String>, String> cases = new LinkedHashMap<>();
            assertThat(box.ullage("run", "--wait", "200ms", "touch", "ran").err())
                    .contains("no agent answers");
            box.serve();
            cases.put(List.of("--memory", "1GB"), "write 1Gi");
            cases.put(List.of("--nonsense"), "Unknown option");
            cases.put(List.of("--memory-limit", "1Gi"), "no cgroups");
            cases.put(List.of("--memory", "64Ti", "--wait", "1h"), "could never fit");
            for (var entry : cases.entrySet()) {
                Sandbox.Outcome outcome =
                        box.ullage(Stream.of(List.of("run"), entry.getKey(), List.of("--", "touch", "ran"))
                                .flatMap(List::stream)
                                .toArray(String[]::new));
                assertThat(outcome.status()).isEqualTo(125);
                assertThat(outcome.err()).contains(entry.getValue()).doesNotContain("Exception");
            }
            assertThat(box.directory.resolve("ran")).doesNotExist();
            assertThat(box.ullage("run", "--help").out()).contains("--qos");
        }
    }

    @Test
    void waitsForTheAgentAndThenForRoom() throws Exception {
        try (var box = Assume.sandbox("process")) {
            box.configure("capacity: {cpu: 1}");
            Process first =
                    box.startUllage("run", "--wait", "1m", "--cpu", "1", "--", "sh", "-c", "echo up; read line");
            assertThat(first.errorReader().readLine()).contains("waiting: no agent answers");
            box.serve();
            assertThat(first.inputReader().readLine()).isEqualTo("up");

            Process second = box.startUllage("run", "--wait", "1m", "--cpu", "1m", "--", "true");
            assertThat(second.errorReader().readLine()).contains("OutOfcpu", "0 of 1 is free");
            first.getOutputStream().close();
            assertThat(second.waitFor()).isZero();
            assertThat(box.events())
                    .filteredOn(event -> event.startsWith("refused"))
                    .hasSize(1);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void theApiIsIdempotentAndReleaseKillsAfterTheGrace(String backend) throws Exception {
        try (var box = Assume.sandbox(backend);
                var client = new AgentClient(box.runDir())) {
            box.serve();
            Process stubborn = box.start(box.command("sh", "-c", "trap '' TERM; echo up; read line"));
            stubborn.inputReader().readLine();
            Iterator<PodList> watch = client.allocations(stub -> stub.watch(ListRequest.getDefaultInstance()));
            assertThat(watch.next().getPodsList()).isEmpty();

            AdmitRequest request = Sandbox.request("job", Level.RECLAIMED, (int) stubborn.pid());
            AdmitResponse first = client.allocations(stub -> stub.admit(request));
            assertThat(first.getStatus().getAdmitted()).isTrue();
            assertThat(client.<AdmitResponse>allocations(stub -> stub.admit(request)))
                    .isEqualTo(first);
            assertThat(Iterators.find(watch, list -> list.getPodsCount() > 0).getPodsList())
                    .containsExactly(first.getStatus());
            assertThatThrownBy(() -> client.allocations(stub -> stub.admit(Sandbox.request("x", Level.SHARED, -5))))
                    .hasMessageContaining("no process -5");

            for (int i = 0; i < 2; i++) {
                client.allocations(stub ->
                        stub.release(ReleaseRequest.newBuilder().setUid("job").build()));
            }
            assertThat(stubborn.waitFor()).isEqualTo(128 + 9);
            assertThat(box.events())
                    .filteredOn(event -> event.contains("default/job"))
                    .hasSize(2);
        }
    }
}
