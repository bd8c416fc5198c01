package io.ullage.agent.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CommandChecksTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        docker run --rm encoder       |                | --cgroup-parent ullage_reclaimed.slice
        sudo -n /usr/bin/docker run x |                | --cgroup-parent
        docker compose up             |                | cgroup_parent
        systemctl start backup        |                | put Slice=ullage_reclaimed.slice
        systemd-run xz big            |                | --slice
        xz big                        | backup.service | out of the cgroup of backup.service
        xz big                        | cron.service   |
        xz big                        | user@7.service |
        docker ps                     |                |
        grep -r docker run            |                |
        """)
    void warnsOnlyWhereTheWorkWouldEscapeOrAUnitLoseIt(String command, String service, String advice) {
        List<String> warnings = CommandChecks.warnings(List.of(command.split(" ")), service, true);
        assertThat(warnings).hasSize(advice == null ? 0 : 1).allMatch(warning -> warning.contains(advice));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        docker,run,--rm,encoder                                 | true
        sudo,-n,timeout,1h,docker,run,x                         | true
        sh,-c,docker run x                                      | true
        docker,run,x,sh,-c,make && make check                   | true
        sh,-c,make && docker run x                              | false
        sh,-c,docker run x; xz big                              | false
        env,grep,docker,run                                     | false
        docker,run,--cgroup-parent,ullage_reclaimed.slice,x     | false
        docker,logs,x                                           | false
        """)
    void refusesOnlyACommandThatDoesNothingButCallADaemon(String words, boolean refused) {
        assertThat(CommandChecks.refusal(List.of(words.split(","))).isPresent()).isEqualTo(refused);
    }
}
