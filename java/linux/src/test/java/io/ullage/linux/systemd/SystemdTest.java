package io.ullage.linux.systemd;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SystemdTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour,             quota,  period, for each second
        a whole percent stays,   25000,  100000, 250000
        a part is rounded up,    25500,  100000, 260000
        however small it is,     250001, 1000000, 260000
        and never to nothing,    1000,   1000000, 10000
        """)
    void aQuotaIsToldInTheWholePercentsThatOutlastAReload(String behaviour, long quota, long period, String expected) {
        assertThat(Systemd.lastingQuota(quota, period).value.getValue()).hasToString(expected);
    }
}
