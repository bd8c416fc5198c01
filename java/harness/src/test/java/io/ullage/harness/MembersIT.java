package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.grpc.ManagedChannel;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.api.v1.AllocationServiceGrpc;
import io.ullage.api.v1.ReleaseRequest;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Ordinary users, with the ids of nobody and of daemon, and the batch group {@code users}. */
@Timeout(180)
class MembersIT {
    private static final int MEMBER = 65_534;
    private static final int OTHER_MEMBER = 1;

    private Sandbox box;

    @BeforeEach
    void installWhereAnyoneCanRunIt() throws IOException {
        box = Assume.sandbox("cgroup");
        box.finish("sh", "-c", "cp -r \"$0\" ullage && chmod -R a+rX .", Sandbox.INSTALLED.toString());
        box.configure("access: {batchGroup: users, maxWorkloadsPerUser: 1}");
    }

    @AfterEach
    void close() {
        CloseHelper.close(box);
    }

    private String[] as(int user, boolean member, String arguments) {
        return ("setpriv --reuid " + user + " --regid " + user + (member ? " --groups users" : " --clear-groups")
                        + " ullage/bin/ullage " + arguments)
                .split(" ");
    }

    private Sandbox.Outcome member(String arguments) throws IOException {
        return box.finish(as(MEMBER, true, arguments));
    }

    @Test
    void aMemberStartsSeesAndEndsItsOwnBatchWorkAndNothingElse() throws Exception {
        Process agent = box.serve();
        box.workload("roots", Level.RECLAIMED);
        Process job = box.start(box.command(as(MEMBER, true, "run --qos reclaimed --name mine sleep 120")));
        eventually(() -> assertThat(box.scratch().batch().pids()).contains((int) job.pid()));

        assertThat(member("get").out()).contains("mine").doesNotContain("roots");
        assertThat(member("explain mine").out()).contains("user-65534/mine");
        assertThat(member("explain default/roots").status()).isOne();
        assertThat(box.finish(as(OTHER_MEMBER, true, "delete mine")).err()).contains("no workload");
        assertThat(box.finish(as(MEMBER, false, "get")).err()).contains("access.batchGroup");
        assertThat(member("run true").err()).contains("only batch work");
        assertThat(member("run --qos reclaimed --priority 1 true").err()).contains("priority of 0");
        assertThat(member("run --qos reclaimed true").err()).contains("maxWorkloadsPerUser");
        assertThat(member("pause").err()).contains("may use only batch, run");

        Process queued = box.start(box.command(as(MEMBER, true, "run --qos reclaimed --wait 2m true")));
        assertThat(queued.errorReader().readLine()).contains("waiting");
        assertThat(member("jobs").out()).contains("mine", "maxWorkloadsPerUser").doesNotContain("roots");
        assertThat(member("priority mine -1").status()).isZero();
        assertThat(member("priority mine 0").err()).contains("only lower");
        assertThat(member("batch --pid " + agent.pid()).status()).isEqualTo(125);
        assertThat(box.finish(as(OTHER_MEMBER, true, "delete --queued")).out()).isEmpty();
        agent.destroyForcibly().waitFor();
        box.serve();
        assertThat(queued.isAlive()).isTrue();
        assertThat(member("delete mine").status()).isZero();
        assertThat(job.waitFor()).isEqualTo(128 + 15);
        assertThat(queued.waitFor()).isZero();
    }

    @Test
    void aMemberWhoAsksTooOftenIsRefusedAlone() throws Exception {
        box.serve();
        // Through this link root's commands are a member's.
        Path linked = Files.createDirectory(box.directory.resolve("linked"));
        Files.createSymbolicLink(AgentSocket.in(linked), AgentSocket.forMembersIn(box.runDir()));
        var refusal = new CompletableFuture<Failure>();
        var flooding = new AtomicBoolean(true);
        CompletableFuture<Void> flood = CompletableFuture.runAsync(() -> {
            try (var client = new AgentClient(linked)) {
                while (flooding.get()) {
                    try {
                        client.pods();
                    } catch (Failure e) {
                        refusal.complete(e);
                    }
                }
            }
        });
        try {
            assertThat(refusal.get()).hasMessageContaining("more than 100 requests a second");
            assertThat(member("get").status()).isZero();
            assertThat(box.ullage("get").status()).isZero();

        } finally {
            flooding.set(false);
            flood.join();
        }
    }

    @Test
    void aMembersJobsShareTheMembersOwnLimitsAndRestoreFreesThoseThatJobsStarted() throws Exception {
        box.configure("access: {batchGroup: users}");
        Process agent = box.serve();
        Cgroup session =
                box.scratch().cgroup().resolve("session").select(Set.of(Controller.PIDS, Controller.MEMORY)::contains);
        session.makeDirectories();
        KernelFiles.write(session.file(Controller.PIDS, "pids.max"), 60);
        KernelFiles.write(session.file(Controller.MEMORY, "memory.limit_in_bytes"), 200 * Amounts.MIB);
        ProcessBuilder command = box.command(as(MEMBER, true, "run --qos reclaimed ullage/bin/ullage batch sh -c"));
        command.command().add("echo $$; exec sleep 120");
        command.command().addAll(0, List.of("sh", "-c", "read go; exec \"$@\"", "sh"));
        Process job = box.start(command);
        session.attach((int) job.pid());
        job.getOutputStream().close();
        int inner = Integer.parseInt(job.inputReader().readLine());
        int cleanup = job.children()
                .mapToInt(child -> (int) child.pid())
                .filter(pid -> pid != inner)
                .findAny()
                .orElseThrow();

        Cgroup member = box.scratch().batch().resolve("member-" + MEMBER);
        assertThat(member.pids()).containsExactlyInAnyOrder((int) job.pid(), inner, cleanup);
        assertThat(member.file(Controller.PIDS, "pids.max")).hasContent("60");
        assertThat(member.file(Controller.MEMORY, "memory.limit_in_bytes")).hasContent("" + 200 * Amounts.MIB);
        assertThat(box.scratch().readBatch(Controller.PIDS, "pids.max")).isNotEqualTo("max");
        assertThat(box.names()).hasSize(2);
        agent.destroyForcibly().waitFor();
        assertThat(box.ullage("restore", "--release").status()).isZero();
        assertThat(session.pids()).containsExactlyInAnyOrder((int) job.pid(), inner, cleanup);
        assertThat(ProcessPriorities.of(inner)).isEqualTo(ProcessPriorities.of(Procfs.ownPid()));
    }

    /** To this socket root is a member like any other. */
    @Test
    void noCallReachesAnotherUsersProcessOrWorkload() throws Exception {
        box.serve();
        LoadProcess roots = box.workload("roots", Level.RECLAIMED);
        Process unmanaged = box.start(box.command("setpriv", "--reuid", "" + MEMBER, "sleep", "120"));
        eventually(() -> assertThat(Procfs.isWhollyOwnedBy((int) unmanaged.pid(), MEMBER))
                .isTrue());
        try (var transport = new UnixTransport()) {
            var stub = AllocationServiceGrpc.newBlockingStub(
                    transport.channel(AgentSocket.forMembersIn(box.runDir())).build());
            for (int pid : new int[] {(int) unmanaged.pid(), 0}) {
                assertThatThrownBy(() -> stub.admit(Sandbox.request("theft", Level.RECLAIMED, pid)))
                        .hasMessageContaining("process");
            }
            stub.release(ReleaseRequest.newBuilder().setUid("roots").build());
            ((ManagedChannel) stub.getChannel()).shutdownNow();
        }
        assertThat(roots.ask("rest")).isEqualTo("done");
        assertThat(box.scratch().batch().pids()).containsExactly(roots.pid());
    }
}
