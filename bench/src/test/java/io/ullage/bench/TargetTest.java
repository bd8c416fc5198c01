package io.ullage.bench;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TargetTest {
    @ParameterizedTest(name = "{0} at {1}")
    @CsvSource(textBlock = """
            # target,          value, fails a quick run, fails a full run
            PROTECTED_KILLED,  0,     false,             false
            PROTECTED_KILLED,  1,     true,              true
            SERVICES_KILLED,   1,     true,              true
            PODS_REFUSED,      1,     true,              true
            PROMISES_BROKEN,   1,     true,              true
            FAULTS_MISHANDLED, 1,     true,              true
            LEFT_BY_RESTORE,   1,     true,              true
            CGROUPS_GAINED,    1,     true,              true
            REACTION_MS,       50,    false,             false
            REACTION_MS,       5000,  false,             true
            IDLE_CPU_LENT,     0,     false,             true
            LOST_CPU_SECONDS,  100,   false,             false
            """)
    void aQuickRunFailsOnlyOnAFault(Target target, double value, boolean quick, boolean full) {
        assertThat(target.measured(value, "detail").failsTheRun(true)).isEqualTo(quick);
        assertThat(target.measured(value, "detail").failsTheRun(false)).isEqualTo(full);
    }

    @Test
    void aSkipIsNoFault() {
        assertThat(Target.PODS_REFUSED.skipped("no cluster").failsTheRun(true)).isFalse();
    }
}
