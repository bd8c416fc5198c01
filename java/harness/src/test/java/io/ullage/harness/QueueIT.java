package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.cli.client.AgentClient;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.nio.file.Files;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class QueueIT {
    private static Process queue(Sandbox box, String options, String script) throws IOException {
        return box.start(
                box.command("sh", "-c", "exec \"$0\" batch " + options + " -- sh -c \"$1\"", Sandbox.LAUNCHER, script));
    }

    private static List<String> oomKills() {
        return KernelFiles.readAfter(Procfs.VMSTAT, "oom_kill ");
    }

    private static List<String> open(Sandbox box) {
        try (var client = new AgentClient(box.runDir())) {
            return client.listJobs(false).stream()
                    .map(job -> job.getName() + " " + job.getState())
                    .toList();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void jobsKeepTheirOrderThroughAKillOfTheAgentAndLeaveTheirAccounts(String backend) throws Exception {
        try (var box = Assume.sandbox(backend)) {
            // Only one of these fits at a time.
            box.configure("capacity: {memory: 256Mi}");
            Process holder = queue(box, "--name holder --memory 150Mi", "echo up; read line; exit 4");
            assertThat(holder.errorReader().readLine()).contains("waiting: no agent answers", "ullage serve");
            Process agent = box.serve();
            assertThat(holder.inputReader().readLine()).isEqualTo("up");
            Map<String, Process> waiters = new LinkedHashMap<>();
            for (String name : List.of("a", "b", "c", "d")) {
                waiters.put(name, queue(box, "--memory 150Mi --retries 1 --name " + name, "echo " + name + " >>order"));
                eventually(() -> assertThat(open(box)).contains(name + " queued"));
            }
            assertThat(queue(box, "--name late --memory 150Mi --deadline 100ms", "echo late >>order")
                            .waitFor())
                    .isEqualTo(75);
            assertThat(box.ullage("priority", "d", "1").status()).isZero();
            assertThat(box.ullage("delete", "b").out()).isEqualTo("deleted default/b\n");
            assertThat(waiters.get("b").waitFor()).isEqualTo(75);

            agent.destroyForcibly().waitFor();
            agent = box.serve();
            eventually(
                    () -> assertThat(open(box)).containsExactly("holder running", "d queued", "a queued", "c queued"));
            holder.getOutputStream().close();
            assertThat(List.of(holder.waitFor(), waiters.get("c").waitFor())).containsExactly(4, 0);
            assertThat(box.directory.resolve("order")).hasContent("d\na\nc\n");

            agent.destroy();
            agent.waitFor();
            JsonNode history = box.ullage("jobs", "--all", "-o", "json").json();
            assertThat(history.get("jobs")
                            .valueStream()
                            .map(job -> Stream.of("name", "state", "attempts", "exitStatus")
                                    .map(member -> job.get(member).asText())
                                    .collect(Collectors.joining(" "))))
                    .containsExactly(
                            "late failed 0 null",
                            "b cancelled 0 null",
                            "holder failed 1 4",
                            "d succeeded 1 0",
                            "a succeeded 1 0",
                            "c succeeded 1 0");
            assertThat(history.at("/jobs/5/waitedSeconds").asDouble()).isPositive();
        }
    }

    @Test
    void jobsOfUnknownSizeAreNotStartedToBeKilledAndARetryGetsItsRoom() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("capacity: {memory: 320Mi}");
            int port = Sandbox.freePort();
            box.serve("--metrics", "127.0.0.1:" + port);
            // Each holds what it has read, which is more than half of the loan.
            String job = "head -c 170M /dev/zero | tail -c 170M | (sleep 0.2; wc -c)";
            assertThat(box.finish(
                                    "sh",
                                    "-c",
                                    "seq 3 | xargs -P0 -n1 \"$0\" batch -- sh -c \"$1\"",
                                    Sandbox.LAUNCHER,
                                    job)
                            .out())
                    .isEqualTo("178257920\n".repeat(3));

            Process victim = queue(
                    box,
                    "--name victim --retries 1",
                    "head -c 170M /dev/zero | tail -c 170M | (head -c 1 >&2; [ $ULLAGE_ATTEMPT = 2 ] || sleep 60)");
            assertThat(victim.getErrorStream().read()).isZero();
            MemoryLoad service = MemoryLoad.run(box, "--name service").after("heap 200 400");
            eventually(() -> assertThat(open(box)).containsExactly("victim queued"));
            assertThat(box.ullage("jobs").out())
                    .containsPattern("victim .* queued .* it waits for memory: it is expected to need 1\\d\\dMi");
            service.kill();
            assertThat(victim.waitFor()).isZero();
            assertThat(Sandbox.fetch(port, "/metrics"))
                    .contains(
                            "ullage_jobs_ended_total{state=\"succeeded\"} 4.0",
                            "ullage_job_last_failed{name=\"default/victim\"} 0.0")
                    .doesNotContain("ullage_job_cpu_seconds_total{outcome=\"lost\"} 0.0\n");
        }
    }

    @Test
    void aJobThatTheKernelKillsWhileTheAgentHangsIsRetried() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("capacity: {memory: 200Mi}");
            Process agent = box.serve();
            Process job = queue(
                    box,
                    "--name job --retries 1",
                    "[ $ULLAGE_ATTEMPT = 2 ] && exit; echo >&2; until [ -e go ]; do sleep 0.1; done;"
                            + " head -c 300M /dev/zero | tail -c 300M >/dev/null");
            assertThat(job.getErrorStream().read()).isEqualTo('\n');
            Sandbox.signal(agent, Signal.STOP);
            Files.createFile(box.directory.resolve("go"));
            assertThat(job.waitFor(12, TimeUnit.SECONDS))
                    .as("it gave up on the agent")
                    .isFalse();
            Sandbox.signal(agent, Signal.CONT);
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.contains("the kernel killed")));
            assertThat(job.errorReader().lines().anyMatch(line -> line.contains("is queued again")))
                    .isTrue();
        }
    }

    @Test
    void aJobThatTheKernelKillsWhileNoAgentRunsIsRetriedAndOneThatItsUserKillsIsNot() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("capacity: {memory: 200Mi}");
            Process agent = box.serve();
            String untilTold = "[ $ULLAGE_ATTEMPT = 2 ] && exit; echo >&2; until [ -e %s ]; do sleep 0.1; done; %s";
            String options = "--memory 8Mi --cpu 1m --retries 1 --name ";
            List<String> killsBefore = oomKills();
            Process killed = queue(box, options + "killed", untilTold.formatted("kill", "kill -9 $$"));
            Process grown = queue(
                    box,
                    options + "grown",
                    untilTold.formatted("grow", "exec dd if=/dev/zero of=/dev/null bs=300M count=1"));
            assertThat(killed.getErrorStream().read()).isEqualTo('\n');
            assertThat(grown.getErrorStream().read()).isEqualTo('\n');
            agent.destroyForcibly().waitFor();

            Files.createFile(box.directory.resolve("kill"));
            // After any kill on the machine, the launcher rightly waits to be told.
            eventually(() -> assertThat(killed.isAlive() && oomKills().equals(killsBefore))
                    .isFalse());

            Files.createFile(box.directory.resolve("grow"));
            eventually(() -> assertThat(grown.children()).isEmpty());
            box.serve();
            assertThat(grown.waitFor(1, TimeUnit.MINUTES)).isTrue();
            assertThat(grown.exitValue()).isZero();
            assertThat(killed.waitFor()).isEqualTo(128 + 9);
        }
    }

    @Test
    void aPauseHoldsTheQueueAndJobsThatWaitForTheirOwnJobsFinish() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("capacity: {cpu: 1}\nmaxPods: 2");
            box.serve();
            box.ullage("pause");
            Process first = queue(box, "", "touch ran");
            assertThat(first.errorReader().readLine()).contains("lending is paused");
            assertThat(box.ullage("delete", "--queued").out()).contains("deleted default/sh-" + first.pid());
            assertThat(first.waitFor()).isEqualTo(75);
            assertThat(box.directory.resolve("ran")).doesNotExist();
            box.ullage("resume");
            assertThat(box.finish(
                                    "sh",
                                    "-c",
                                    "seq 4 | xargs -P0 -n1 \"$0\" batch -- \"$0\" batch -- echo | sort | xargs",
                                    Sandbox.LAUNCHER)
                            .out())
                    .isEqualTo("1 2 3 4\n");
        }
    }
}
