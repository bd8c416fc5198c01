package io.ullage.core.eviction;

import static io.ullage.core.quantity.Amounts.MIB;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SwapPolicyTest {
    @ParameterizedTest(name = "{0}")
    @CsvSource(textBlock = """
        # behaviour (MiB),                              jobs,              excess, growth, swapFree, peakLoan, held
        the smallest that is enough,                    a:50 b:300,        30,     0,      1000,     600,      a
        before the shortage if the services grow,       a:50 b:300,        -20,    120,    1000,     600,      b
        the least important,                            a:50:p1 b:300,     30,     0,      1000,     600,      b
        none that is too small to matter,               a:10 b:10,         5,      0,      1000,     600,      ''
        none when swap is all but full,                 a:50 b:300,        30,     0,      60,       600,      ''
        none for a job that could never run again,      a:50 b:610,        30,     0,      1000,     600,      ''
        """)
    void holdsTheJobThatMakesRoom(
            String behaviour, String text, long excess, long growth, long swapFree, long peakLoan, String held) {
        List<JobFootprint> jobs = MemoryVictimSelectorTest.jobs(text);
        assertThat(SwapPolicy.choose(
                                MemoryVictimSelectorTest.loan(jobs, excess, growth, swapFree), peakLoan * MIB, jobs)
                        .map(job -> job.job().pod().name())
                        .orElse(""))
                .isEqualTo(held);
    }
}
