package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.cli.RunWarnings;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RunWarningsTest {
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
        List<String> warnings = RunWarnings.warnings(List.of(command.split(" ")), service, true);
        assertThat(warnings).hasSize(advice == null ? 0 : 1).allMatch(warning -> warning.contains(advice));
    }
}
