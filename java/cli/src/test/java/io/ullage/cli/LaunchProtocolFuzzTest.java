package io.ullage.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.code_intelligence.jazzer.junit.FuzzTest;
import io.ullage.agent.launch.Frame;
import io.ullage.agent.launch.LaunchOptions;
import io.ullage.agent.launch.ReportReader;
import io.ullage.agent.queue.JobRequest;
import io.ullage.agent.queue.Report;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Any frame gives a report or a {@link Failure}. As a test this runs its seeds; scripts/fuzz goes on from there. */
class LaunchProtocolFuzzTest {
    private static final ProcessId LAUNCHER = new ProcessId(42, 7);
    private static final String START = "version=1|nonce=5|digest=-9|";
    private static final ReportReader READER =
            new ReportReader(new LaunchParser(), new ReportReader.Agent(0, false, false, false));

    private static byte[] frame(String fields) {
        return fields.replace('|', '\0').getBytes(UTF_8);
    }

    private static Report read(byte[] bytes, int user) {
        Frame frame = Frame.parse(bytes);
        LaunchOptions options = READER.optionsOf(frame, user);
        var sender = new ReportReader.Sender(user, LAUNCHER, 0, Instant.EPOCH);
        List<String> command = options.pid() == null ? frame.all("word") : List.of("named");
        return ReportReader.reportOf(frame, READER.requestOf(frame, options, command, sender), LAUNCHER);
    }

    static Stream<byte[]> launcherReport() {
        return Stream.of(
                        START + "state=waiting|leftNs=9|option=run|option=--wait=1s|option=--cpu|option=1|word=xz|",
                        START + "state=waiting|option=batch|option=--pid|option=7|outer=a|",
                        START
                                + "state=exited|status=1|ending=eviction|attempts=2|cpuUsec=1|option=batch|word=sh|word=a b|",
                        START
                                + "state=running|option=batch|option=--resource|option=a.b/c=1|option=--deadline=6:30|word=|",
                        "=|")
                .map(LaunchProtocolFuzzTest::frame);
    }

    @MethodSource
    @FuzzTest
    void launcherReport(byte[] bytes) {
        for (int user : new int[] {0, 1000}) {
            try {
                Pod pod = read(bytes, user).request().pod();
                assertThat(user == 0
                                || (pod.isBatch()
                                        && pod.priority() <= 0
                                        && pod.namespace().equals("user-1000")))
                        .isTrue();
            } catch (Failure refused) {
                assertThat(refused.getMessage()).isNotEmpty();
            }
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
        option=run|option=--nonsense|word=x                       ; Unknown option: '--nonsense'
        option=run|option=--memory|option=1GB|word=x              ; write 1Gi
        option=run|option=--name|option=../x|word=x               ; is not valid
        option=run|option=--memory-limit|option=1Gi|word=x        ; no cgroups
        option=batch|option=--deadline|option=25:00|word=x        ; not a time of day
        option=batch|option=--retries|option=-1|word=x            ; negative
        option=batch|option=--pid|option=7|word=x                 ; leave out the command
        option=batch|word=docker|word=run|word=x                  ; --cgroup-parent
        option=batch                                              ; there is no command
        """)
    void aRefusalNamesItsFix(String fields, String message) {
        assertThatThrownBy(() -> read(frame(START + "state=waiting|" + fields), 0))
                .hasMessageContaining(message);
    }

    @Test
    void noOptionOfOneLauncherReachesTheNext() {
        String first =
                "option=batch|option=--name=a|option=--retries=2|option=--resource=a.b/c=1|option=--priority=3|word=x";
        JobRequest before =
                read(frame(START + "state=waiting|option=batch|word=x"), 0).request();
        assertThat(read(frame(START + "state=waiting|" + first), 0).request().retries())
                .isEqualTo(2);
        assertThat(read(frame(START + "state=waiting|option=batch|word=x"), 0).request())
                .isEqualTo(before);
    }

    /** The launcher finds where the command begins, so native/launcher/invocation.c lists these too. */
    @Test
    void theLauncherKnowsEveryOptionThatTakesNoValue() {
        assertThat(Main.commandLine(new GlobalOptions(), List.of("run", "batch")).getSubcommands().values().stream()
                        .flatMap(command -> command.getCommandSpec().options().stream())
                        .filter(option -> option.arity().min() == 0)
                        .flatMap(option -> Stream.of(option.names())))
                .containsOnly("-h", "--help", "--verbose", "--detach");
    }
}
