package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.api.v1.EvictRequest;
import io.ullage.api.v1.EvictionServiceGrpc;
import io.ullage.cli.client.AgentClient;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The launcher as a wrapper. In each script {@code $0} is {@code ullage}. */
@Timeout(120)
class LauncherIT {
    private static Sandbox box;

    @BeforeAll
    static void serve() throws IOException {
        box = Assume.sandbox("cgroup");
        box.serve();
    }

    @AfterAll
    static void close() {
        CloseHelper.close(box);
    }

    private static Sandbox.Outcome bash(String script) throws IOException {
        return box.finish("bash", "-c", script, Sandbox.LAUNCHER);
    }

    private static Process start(String script) throws IOException {
        return box.start(box.command("bash", "-c", script, Sandbox.LAUNCHER));
    }

    private static void evict(String name) {
        try (var client = new AgentClient(box.runDir())) {
            String uid = client.listJobs(false).stream()
                    .filter(job -> job.getName().equals(name))
                    .findFirst()
                    .orElseThrow()
                    .getUid();
            client.call(channel -> EvictionServiceGrpc.newBlockingStub(channel)
                    .evict(EvictRequest.newBuilder().setUid(uid).build()));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"run", "batch"})
    void theJobGetsItsArgumentsAndSurroundingsUntouched(String verb) throws IOException {
        String show = """
                prlimit --as=400000000 --nofile=12:64 env --ignore-signal=CHLD,HUP --block-signal=USR1 \\
                  BASH_ENV=/none JAVA_TOOL_OPTIONS=-Xbad LC_ALL=nonsense LD_LIBRARY_PATH=$PWD $wrapper \\
                  perl -e 'print map("$_|", @ARGV[0..3], scalar @ARGV), "\\n";
                    print map("$_=$ENV{$_}\\n", grep !/^(ULLAGE_|TMPDIR|_$)/, sort keys %ENV); exec "sh", "-c",
                    "grep -h -e ^Sig[BI] -e open.files -e address /proc/self/status /proc/self/limits; ls /proc/self/fd"' \\
                  -- $'\\xff\\n' '' --help @x {1..30000} 7</dev/null 2>/dev/null <&- | od -c
                """;
        String alone = bash(show).out();
        assertThat(alone).contains("377");
        assertThat(bash("wrapper=\"$0 " + verb + " --\"; " + show).out()).isEqualTo(alone);
    }

    @Test
    void aJobIsToldItsSizeAndHasATmpdirThatGoesWithIt() throws IOException {
        Sandbox.Outcome job = bash("""
                mkdir tmp; TMPDIR=$PWD/tmp "$0" batch --memory 64Mi --cpu-limit 1500m --cpu 1m -- sh -c '
                  mkdir $TMPDIR/left; echo $ULLAGE_ATTEMPT $ULLAGE_MEMORY_BYTES $ULLAGE_CPUS $(ulimit -m) \
                  $(stat -c %a $TMPDIR) ${TMPDIR%/*}; exit 3'
                echo $? $(ls tmp)""");
        assertThat(job.out()).isEqualTo("1 67108864 2 65536 700 " + box.directory.resolve("tmp") + "\n3\n");
        assertThat(bash("\"$0\" batch no-such-program").status()).isEqualTo(127);
        assertThat(bash("perl -e 'system @ARGV; print $? & 127' \"$0\" batch sh -c 'kill -USR2 $$'")
                        .out())
                .isEqualTo("12");
    }

    @ParameterizedTest(name = "kill -KILL {0}launcher")
    @CsvSource({"''", "-"})
    void aTmpdirGoesWhenItsLauncherOrTheWholeGroupIsKilled(String group) throws IOException {
        Sandbox.Outcome killed = bash("""
                set -m; mkdir tmp; mkfifo up
                TMPDIR=$PWD/tmp "$0" batch --grace 0 -- sh -c '
                  (for i in $(seq 5000); do : >$TMPDIR/$i; done) 2>&- & touch $TMPDIR/0; echo >up; exec sleep 60' &
                read <up; ls tmp | wc -l; kill -KILL -- %s$!""".formatted(group));
        assertThat(killed.out()).isEqualTo("1\n");
        eventually(() -> assertThat(box.directory.resolve("tmp")).isEmptyDirectory());
    }

    @Test
    void signalsAndStopsReachTheJobAndItDoesNotOutliveItsLauncher() throws Exception {
        // With job control the launcher's group is not orphaned, and so can be stopped.
        Process shell = start("""
                set -m; "$0" batch --grace 0 -- sh -c 'trap "echo got" USR1
                  sleep 60 & echo $PPID $$ $!; while :; do wait; done' &
                exec sleep 60""");
        List<ProcessId> all = Stream.of(shell.inputReader().readLine().split(" "))
                .map(pid -> ProcessStat.of(Integer.parseInt(pid)).orElseThrow().id())
                .toList();
        String launcher = "" + all.get(0).pid();
        Tools.run("kill", "-USR1", launcher);
        assertThat(shell.inputReader().readLine()).isEqualTo("got");
        for (boolean stopped : new boolean[] {true, false}) {
            Tools.run("kill", stopped ? "-TSTP" : "-CONT", launcher);
            eventually(() -> assertThat(all.subList(0, 2))
                    .allMatch(id -> ProcessStat.of(id.pid()).orElseThrow().isStopped() == stopped));
        }
        Signal.KILL.send(all.get(0));
        eventually(() -> assertThat(all).noneMatch(ProcessStat::isAlive));
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = ';', textBlock = """
        # name;  script;                                    first attempt; status; output;     message
        files;   echo in >in && JOB <in >out && cat out;    cat;           0;      2 in;       is queued again
        unread;  echo in | JOB | cat;                       echo log >&2;  0;      2 in;       is queued again
        read;    echo in | JOB;                             read line;     75;     '';         it has read from stdin
        written; JOB | cat;                                 echo half;     75;     half;       it has written to stdout
        shared;  echo old >log && JOB >>log || cat log;     echo half;     0;      old half;   it has written to stdout
        """)
    void anEvictedJobIsRetriedOnlyFromWhereItBegan(
            String name, String script, String first, int status, String output, String message) throws Exception {
        String job =
                "\"$0\" batch --retries 1 --name %s -- sh -c '[ $ULLAGE_ATTEMPT = 1 ] || { echo 2; exec cat; }; %s; touch %s.up; exec sleep 60'"
                        .formatted(name, first, name);
        Process shell = start("set -o pipefail; " + script.replace("JOB", job));
        eventually(() -> assertThat(box.directory.resolve(name + ".up")).exists());
        evict(name);
        assertThat(shell.waitFor()).isEqualTo(status);
        assertThat(shell.inputReader().lines().collect(Collectors.joining(" "))).isEqualTo(output);
        assertThat(shell.errorReader().lines()).anyMatch(line -> line.contains(message));
    }

    @Test
    void aDetachedJobSaysWhereItsOutputGoesAndARefusalStillReachesTheCaller() throws IOException {
        String detach =
                "XDG_STATE_HOME=$PWD \"$0\" batch --detach --name away sh -c 'echo up; until [ -e go ]; do sleep 0.05; done' 2>&1 | cat; exit $PIPESTATUS";
        Sandbox.Outcome first = bash(detach);
        assertThat(first.status()).isZero();
        Path log = Path.of(first.out().strip().replaceFirst(".* goes to ", ""));
        eventually(() -> assertThat(log).hasContent("up"));
        Sandbox.Outcome second = bash(detach);
        assertThat(second.status()).isEqualTo(125);
        assertThat(second.out()).contains("default/away is queued or running already");
        Files.createFile(box.directory.resolve("go"));
    }

    @Test
    void aRunningProcessBecomesBatchWithItsDescendants() throws Exception {
        Process shell = start("sleep 60 & echo $!; wait");
        int child = Integer.parseInt(shell.inputReader().readLine());
        assertThat(bash("\"$0\" batch --pid " + shell.pid()).err()).contains("is batch now, with 1 of its descendants");
        assertThat(box.scratch().batch().pids()).contains((int) shell.pid(), child);
        assertThat(ProcessPriorities.isDemoted(child)).isTrue();
        ProcessHandle.of(child).orElseThrow().destroy();
    }

    @Test
    void aServiceThatAJobStartsHasAServicesStanding() throws IOException {
        String service = "\"$0\" run -- sh -c 'nice; ionice; cat /proc/self/oom_score_adj'";
        assertThat(bash("\"$0\" batch -- " + service).out())
                .isEqualTo(bash(service).out())
                .startsWith("0\n");
    }

    @Test
    void aPidFromAnotherNamespaceIsThatNamespaces() throws IOException {
        assertThat(bash("""
                unshare --pid --fork --mount-proc sh -c 'sleep 60 & "$0" batch --pid $!; ps -o nice= $!; "$0" run --qos reclaimed nice; nice' "$0" | xargs""").out()).isEqualTo("19 19 0\n");
    }
}
