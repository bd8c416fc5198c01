package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.google.common.io.MoreFiles;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.ContainerSpec;
import io.ullage.api.v1.ReleaseRequest;
import io.ullage.api.v1.ResourceAmount;
import io.ullage.api.v1.SampleRequest;
import io.ullage.api.v1.SampleServiceGrpc;
import io.ullage.api.v1.SampleSweep;
import io.ullage.cli.client.AgentClient;
import io.ullage.core.journal.Priorities;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.InstanceOfAssertFactories;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The agent among a host's cleaners, umasks and upgrades, and its users' slips. */
@Timeout(180)
class HostIT {
    private static Iterator<SampleSweep> watch(AgentClient client, String row) {
        return client.call(channel -> SampleServiceGrpc.newBlockingStub(channel)
                .watch(SampleRequest.newBuilder().addCgroups(row).build()));
    }

    @Test
    void socketsThatAreRemovedComeBackAndOpenStreamsGoOn() throws Exception {
        try (var box = Assume.sandbox("process");
                var reader = new AgentClient(box.runDir())) {
            String group = Files.readAttributes(box.directory, PosixFileAttributes.class)
                    .group()
                    .getName();
            box.configure("access: {batchGroup: '" + group + "'}");
            Process agent = box.serve();
            Iterator<SampleSweep> sweeps = watch(reader, "machine");
            long before = sweeps.next().getSequence();

            Files.delete(AgentSocket.in(box.runDir()));
            assertThat(box.ullage("run", "--wait", "30s", "--", "true").status())
                    .isZero();
            Path away = Files.move(box.runDir(), box.directory.resolve("away"));
            MoreFiles.deleteRecursively(away);

            eventually(() -> assertThat(Stream.of(
                            "ullage.sock", "batch.sock", "device-plugins/kubelet.sock", "pod-resources/kubelet.sock"))
                    .allMatch(name -> AgentSocket.isServed(box.runDir().resolve(name))));
            eventually(() -> assertThat(modeOf(box.runDir()) + " " + modeOf(AgentSocket.forMembersIn(box.runDir())))
                    .isEqualTo("rwx--x--x rw-rw----"));
            assertThat(box.ullage("get").status()).isZero();
            assertThat(box.agentLog()).content().contains("ullage.sock was removed");
            while (sweeps.next().getSequence() < before + 8) {
                assertThat(agent.isAlive()).isTrue();
            }
        }
    }

    private static String modeOf(Path file) throws Exception {
        return PosixFilePermissions.toString(Files.getPosixFilePermissions(file));
    }

    @ParameterizedTest
    @ValueSource(strings = {"077", "000"})
    void theUmaskDoesNotDecideWhoMayUseACgroup(String umask) throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            assertThat(box.comesUp(box.launch(Stream.concat(
                                    Stream.of("sh", "-c", "umask " + umask + " && exec \"$@\"", "sh"),
                                    Stream.of(box.serveCommand()))
                            .toArray(String[]::new))))
                    .isTrue();
            box.workload("job", Level.RECLAIMED);

            List<Path> made = box.scratch().cgroup().distinctDirectories().stream()
                    .flatMap(top -> KernelFiles.walk(top).stream().skip(1))
                    .toList();
            assertThat(made)
                    .anyMatch(directory -> directory.endsWith("ctr-main"))
                    .allSatisfy(directory -> assertThat(modeOf(directory)).isEqualTo("rwxr-xr-x"));
            assertThat(modeOf(box.stateDir().resolve("journal.log"))).matches("rw-.--.--");
        }
    }

    @Test
    void theVersionIsEverywhereAndACommandOfAnotherSaysSo() throws Exception {
        try (var box = Assume.sandbox("process")) {
            int port = Sandbox.freePort();
            box.serve("--metrics", "127.0.0.1:" + port);
            String line = box.ullage("--version").out().strip();
            String[] words = line.split("[ ()]+");

            assertThat(line).matches("ullage \\d+\\.\\d+\\.\\d+\\S* \\(commit (\\p{XDigit}{12,}(-dirty)?|unknown)\\)");
            assertThat(box.ullage("doctor").out()).contains(line.substring("ullage ".length()));
            assertThat(Sandbox.fetch(port, "/metrics"))
                    .contains("ullage_build_info{commit=\"%s\",version=\"%s\"} 1".formatted(words[3], words[1]));
            assertThat(box.ullage("get").err()).isEmpty();

            Sandbox.Outcome other = box.finish("env", "_JAVA_OPTIONS=-Dullage.version=9.9.9", Sandbox.LAUNCHER, "get");
            assertThat(other.status()).isZero();
            assertThat(other.err()).containsOnlyOnce("this command is 9.9.9").contains("the agent is " + words[1]);
        }
    }

    @Test
    void slipsAreCaught() throws Exception {
        try (var box = Assume.sandbox("process");
                var client = new AgentClient(box.runDir())) {
            box.serve();
            for (String slip : List.of("--memory=512", "--memory-limit=512", "--resource=ephemeral-storage=512")) {
                Sandbox.Outcome run = box.ullage("run", slip, "--", "true");
                assertThat(run.status() + " " + run.err()).startsWith("125 ").contains("add a unit, as in 512Mi");
            }

            box.admit("web", Level.SHARED, 0);
            assertThat(watch(client, "default/web").next().getRowsCount()).isOne();
            assertThatThrownBy(() -> watch(client, "web").next())
                    .hasMessageStartingWith("INVALID_ARGUMENT: there is no row 'web'");

            ReleaseRequest release = ReleaseRequest.newBuilder().setUid("web").build();
            assertThat(Stream.generate(() -> client.allocations(stub -> stub.release(release)))
                            .limit(2)
                            .map(reply -> reply.getNotFound())
                            .toList())
                    .containsExactly(false, true);
        }
    }

    @Test
    void aReaderOfSampleThatKeepsUpMissesNothing() throws Exception {
        try (var box = Assume.sandbox("process")) {
            Files.createDirectories(box.directory.resolve("tree/a"));

            assertThat(box.ullage("sample --cgroup tree --files cpu.stat --follow --count 20 --interval 10ms"
                                    .split(" "))
                            .out()
                            .lines())
                    .hasSize(20)
                    .allMatch(line -> line.contains("\"dropped\":0"));
        }
    }

    /** Each is as large as a pod can be, and together they would fill the heap. */
    @Test
    void neitherRefusedNorAdmittedPodsTakeTheHeap() throws Exception {
        try (var box = Assume.sandbox("process");
                var client = new AgentClient(box.runDir())) {
            Process agent = box.serve();
            List<String> reasons = IntStream.range(0, 44)
                    .mapToObj(i -> largePod("p" + i, i < 40 ? "1" : "0"))
                    .map(request -> client.allocations(stub -> stub.admit(request))
                            .getStatus()
                            .getReason())
                    .toList();

            assertThat(reasons.subList(0, 40)).allMatch(reason -> reason.startsWith("OutOfddd"));
            assertThat(reasons.subList(40, 44)).containsExactly("", "OutOfpods", "OutOfpods", "OutOfpods");
            box.admit("small", Level.SHARED, 0);
            assertThat(agent.isAlive()).isTrue();
        }
    }

    private static AdmitRequest largePod(String name, String amount) {
        AdmitRequest.Builder request = Sandbox.request(name, Level.SHARED, 0).toBuilder();
        ContainerSpec.Builder container = ContainerSpec.newBuilder();
        for (int i = 0; i < 64; i++) {
            container.addLimits(ResourceAmount.newBuilder()
                    .setResource("d".repeat(250) + ".io/" + "r".repeat(60) + i)
                    .setQuantity(amount));
        }
        request.getPodBuilder().clearContainers();
        for (int i = 0; i < 64; i++) {
            request.getPodBuilder().addContainers(container.setName("c" + i));
        }
        return request.build();
    }

    /** The first writer ignores SIGTERM, and the second closes each file too soon for it to be seen open. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            cgroup  | trap '' TERM; while :; do head -c 50000 /dev/zero; sleep .02; done >disk/backup
            process | i=0; while :; do head -c 50000 /dev/zero >disk/$((i += 1)); sleep .02; done
            """)
    void aJobThatFillsAFilesystemIsEndedAndOneThatOnlyLogsThereIsNot(String backend, String writer) throws Exception {
        assumeTrue(Procfs.isRoot(), "mounting a tmpfs needs root");
        try (var box = Assume.sandbox(backend);
                var disk = StateDisk.mount(box.directory.resolve("disk"))) {
            box.configure("disk: {keepFreeOn: {" + box.directory + "/disk: 50%}}");
            box.serve();
            Process logger = job(box, "logger", Level.RECLAIMED, "while :; do echo line >>disk/log; sleep .1; done");
            Process filler = job(box, "filler", Level.RECLAIMED, writer);
            try {
                assertThat(filler.waitFor(60, TimeUnit.SECONDS)).isTrue();

                assertThat(Files.getFileStore(box.directory.resolve("disk")).getUsableSpace())
                        .isGreaterThan(Amounts.MIB);
                assertThat(box.events())
                        .filteredOn(event -> event.startsWith("evicted"))
                        .singleElement(InstanceOfAssertFactories.STRING)
                        .startsWith("evicted default/filler it was filling " + box.directory + "/disk");
            } finally {
                filler.destroyForcibly().waitFor();
                logger.destroyForcibly().waitFor();
                eventually(() -> assertThat(box.names()).isEmpty());
            }
        }
    }

    /** Starts a script once it has been admitted. */
    private static Process job(Sandbox box, String name, Level level, String script) throws IOException {
        Process process = box.start(box.command("sh", "-c", "read go; " + script));
        AdmitRequest.Builder request = Sandbox.request(name, level, (int) process.pid()).toBuilder();
        request.getPodBuilder().setGraceMillis(60_000);
        try (var client = new AgentClient(box.runDir())) {
            assertThat(client.allocations(stub -> stub.admit(request.build()))
                            .getStatus()
                            .getAdmitted())
                    .isTrue();
        }
        process.getOutputStream().close();
        return process;
    }

    private static Map<Integer, Priorities> threadsOf(int pid) {
        return Procfs.threadsOf(pid).stream().collect(Collectors.toMap(tid -> tid, ProcessPriorities::of));
    }

    @ParameterizedTest
    @ValueSource(strings = {"cgroup", "process"})
    void restoreUndoesOnlyWhatUllageDidThreadByThreadAndCanKeepBatchLow(String backend) throws Exception {
        IdSet cpus = Assume.twoCpusOrMore();
        assumeTrue(Procfs.isRoot(), "raising a priority needs root");
        try (var box = Assume.sandbox(backend)) {
            Process agent = box.serve();
            Process service = job(
                    box,
                    "web",
                    Level.SHARED,
                    "exec taskset -c " + cpus.first() + " choom -n 300 -- sh -c 'echo; exec sleep 120'");
            service.inputReader().readLine();
            Map<Integer, Priorities> chosen = threadsOf((int) service.pid());
            int job = box.load(null).pid();
            List<Integer> tids = Procfs.threadsOf(job).stream()
                    .filter(tid -> tid != job)
                    .limit(2)
                    .toList();
            Tools.run("renice", "-n", "7", "-p", tids.get(0).toString());
            Tools.run(
                    "taskset",
                    "-cp",
                    Integer.toString(cpus.first()),
                    tids.get(0).toString());
            Map<Integer, Priorities> expected = threadsOf(job);
            box.admit("job", Level.RECLAIMED, job);
            Tools.run("ionice", "-c", "2", "-n", "6", "-p", tids.get(1).toString());
            Priorities plain = expected.get(tids.get(1));
            expected.put(tids.get(1), new Priorities(0, plain.nice(), 2 << 13 | 6, plain.oomScoreAdj(), cpus));
            assertThat(box.ullage("pause").status()).isZero();
            agent.destroyForcibly().waitFor();

            assertThat(box.ullage("restore", "--keep-batch").err())
                    .contains("runs on at its low priority (default/job)");
            assertThat(threadsOf((int) service.pid())).isEqualTo(chosen);
            assertThat(ProcessPriorities.isDemoted(job)).isTrue();
            assertThat(ProcessPriorities.affinity(job)).isEqualTo(cpus);
            if (backend.equals("cgroup")) {
                assertThat(box.scratch().batch().pids()).containsExactly(job);
                assertThat(box.scratch().readBatch(Controller.CPU, "cpu.idle")).isEqualTo("1");
                assertThat(box.scratch().readBatch(Controller.CPU, "cpu.cfs_quota_us"))
                        .isEqualTo("-1");
            }

            assertThat(box.ullage("restore", "--release").status()).isZero();
            Map<Integer, Priorities> after = threadsOf(job);
            expected.keySet().retainAll(after.keySet());
            assertThat(after).containsKeys(tids.get(0), tids.get(1)).containsAllEntriesOf(expected);
        }
    }

    @Test
    void aCgroupWhoseNameIsNotUtf8IsAdoptedMeasuredAndEnded() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.serve();
            int pid = box.load(box.scratch().child("ullage-reclaimed/caf\uFFFDE9"))
                    .pid();
            assertThat(KernelFiles.read(Procfs.of(pid).resolve("cgroup"), ISO_8859_1))
                    .get(InstanceOfAssertFactories.STRING)
                    .contains("/caf\u00e9\n");

            try (var client = new AgentClient(box.runDir())) {
                eventually(() -> assertThat(client.pods().getPodsCount()).isOne());
                eventually(
                        () -> assertThat(watch(client, "adopted/caf-e9").next().toString())
                                .contains("cpuUsageUsec"));
            }
            eventually(() -> assertThat(ProcessPriorities.isDemoted(pid)).isTrue());
            assertThat(box.ullage("delete", "caf-e9").status()).isZero();
            assertThat(ProcessStat.ofLiving(pid)).isEmpty();
        }
    }
}
