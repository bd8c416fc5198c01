package io.ullage.cli.demo;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DayTraceTest {
    private static List<DayTrace.Step> parse(String text, Charset charset) {
        return DayTrace.parse("f", text.getBytes(charset)).steps();
    }

    @Test
    void memoryPeaksAtSevenTenthsAndCpuIsOnlyScaledDown() {
        assertThat(parse("10 25\n20 50", UTF_8))
                .containsExactly(new DayTrace.Step(0.1, 0.35), new DayTrace.Step(0.2, 0.7));
        assertThat(parse("50 25\n100 50", UTF_8)).extracting(DayTrace.Step::cpu).containsExactly(0.35, 0.7);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\uFEFF10 25\r\n20 50\r\n",
                "CPU,Memory\n10,25\n20.0,5e1\n\n",
                "# a day\n 10%\t25% \n\"20\";\"50\" # noon",
                "10\u00a025\r20 50"
            })
    void aFileAsPeopleSaveItGivesTheSameDay(String text) {
        assertThat(parse(text, UTF_8))
                .isEqualTo(parse("10 25\n20 50", UTF_8))
                .isEqualTo(parse("10 25\n20 50", StandardCharsets.UTF_16));
    }

    @ParameterizedTest
    @ValueSource(strings = {"1 2\n10,5 25,5", "1 2\n10", "1 2\n-1 2", "1 2\n1 2 3", "\nmemory,cpu\n1 2\n1 2"})
    void aLineThatCouldMeanSomethingElseIsRefused(String text) {
        assertThatThrownBy(() -> parse(text, UTF_8))
                .hasMessageStartingWith("f:2: expected the CPU and then the memory");
    }
}
