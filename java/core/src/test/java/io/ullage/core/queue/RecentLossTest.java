package io.ullage.core.queue;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class RecentLossTest {
    private static RecentLoss finish(RecentLoss loss, int jobs) {
        return jobs == 0 ? loss : finish(loss.and(1_000_000, false), jobs - 1);
    }

    @Test
    void aJobThatIsEvictedEarlyCostsTooLittleToMatter() {
        assertThat(finish(RecentLoss.NONE, 10).and(200_000, true).isTolerable()).isTrue();
    }

    @Test
    void aCostlyEvictionIsRememberedUntilOtherJobsHaveMadeUpForIt() {
        RecentLoss loss = finish(RecentLoss.NONE, 10).and(2_000_000, true);

        assertThat(finish(loss, 5).isTolerable()).isFalse();
        assertThat(finish(loss, 20).isTolerable()).isTrue();
    }
}
