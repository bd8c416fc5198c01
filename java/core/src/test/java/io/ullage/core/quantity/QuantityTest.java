package io.ullage.core.quantity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.failure.Failure;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class QuantityTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
        # text, whole,               thousandths,         canonical
        1.5Gi,  1610612736,          1610612736000,       1536Mi
        0.5,    1,                   500,                 500m
        .5Ki,   512,                 512000,              512
        +2.,    2,                   2000,                2
        100m,   1,                   100,                 100m
        0.1n,   1,                   1,                   1n
        1E3,    1000,                1000000,             1e3
        12e4,   120000,              120000000,           120e3
        1E,     1000000000000000000, 9223372036854775807, 1E
        1500k,  1500000,             1500000000,          1500k
        9Ei,    9223372036854775807, 9223372036854775807, 9223372036854775807
        1000e99, 9223372036854775807, 9223372036854775807, 9223372036854775807
        0Mi,    0,                   0,                   0
        """)
    void readsAndPrintsAsKubernetesDoes(String text, long whole, long millis, String canonical) {
        Quantity quantity = Quantity.parse(text);
        assertThat(quantity.value()).isEqualTo(whole);
        assertThat(quantity.millis()).isEqualTo(millis);
        assertThat(quantity).hasToString(canonical).isEqualTo(Quantity.parse(canonical));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        1GB     | write 1Gi (powers of 1024) or 1G (powers of 1000)
        1K      | write 1Ki (powers of 1024) or 1k
        2 gib   | write 2Gi
        100m    | write 100Mi
        -1Gi    | negative
        1,5Gi   | such as 2, 500m or 4Gi
        1e99999 | not a quantity
        ''      | not a quantity
        """)
    void namesTheFixForMemoryItWillNotGuess(String text, String advice) {
        assertThatThrownBy(() -> Quantity.parseMemory(text)).hasMessageContaining(advice);
    }

    @Test
    void aSmallFractionOfMemoryIsRoundedUpSoThatItCanBeReadAgain() {
        assertThat(Quantity.parseMemory("0.1Mi")).hasToString("104858");
    }

    @Test
    void aMessageKeepsBothEndsOfALongInput() {
        assertThatThrownBy(() -> Quantity.parse("9".repeat(1_000_000)))
                .message()
                .hasSizeLessThan(2100)
                .endsWith("500m or 4Gi");
    }

    @Test
    void aSizeBelowAMebibyteNeedsItsUnit() {
        assertThat(Stream.of("0", "1048576", "512Ki").map(Quantity::parseSize).map(Quantity::value))
                .containsExactly(0L, 1L << 20, 512L << 10);
        assertThatThrownBy(() -> Quantity.parseSize("1048575")).hasMessageContaining("add a unit");
    }

    @Test
    void catchesMegaCpus() {
        assertThatThrownBy(() -> Quantity.parseCpu("500M")).hasMessageContaining("small m");
    }

    @ParameterizedTest
    @CsvSource({"0, 0", "50ms, 50", "1.5s, 1500", "1h30m, 5400000", "1d, 86400000", "0.5d1h, 46800000"})
    void readsDurations(String text, long millis) {
        assertThat(Durations.parse(text)).hasMillis(millis);
    }

    @ParameterizedTest
    @ValueSource(strings = {"5", "-1s", "1w", "3651d", "", "999999999h"})
    void refusesOtherDurations(String text) {
        assertThatThrownBy(() -> Durations.parse(text)).isInstanceOf(Failure.class);
    }
}
