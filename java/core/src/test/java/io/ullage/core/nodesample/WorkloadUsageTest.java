package io.ullage.core.nodesample;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class WorkloadUsageTest {
    @Test
    void countedThreadsRaiseTheLoadAndNotTheUse() {
        assertThat(new WorkloadUsage(2000, 3000, 900, 4, 5, 6).withLoad(24_000))
                .isEqualTo(new WorkloadUsage(2000, 24_000, 900, 4, 5, 6));
    }
}
