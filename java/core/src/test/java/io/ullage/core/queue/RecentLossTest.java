package io.ullage.core.queue;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class RecentLossTest {
    private static RecentLoss finish(RecentLoss loss, int jobs) {
        return jobs == 0 ? loss : finish(loss.and(1_000_000, false), jobs - 1);
    }

    @Test
    void jobsThatAreEvictedEarlyCostTooLittleToMatter() {
        RecentLoss loss = finish(RecentLoss.NONE, 10).and(200_000, true).and(200_000, true);

        assertThat(loss.isTolerable()).isTrue();
    }

    @Test
    void oneEvictionIsToleratedEvenBeforeAnyJobHasFinished() {
        assertThat(RecentLoss.NONE.and(5_000_000, true).isTolerable()).isTrue();
    }

    @Test
    void aSecondCostlyEvictionIsRememberedUntilOtherJobsHaveMadeUpForIt() {
        RecentLoss loss = finish(RecentLoss.NONE, 10).and(2_000_000, true).and(2_000_000, true);

        assertThat(finish(loss, 5).isTolerable()).isFalse();
        assertThat(finish(loss, 20).isTolerable()).isTrue();
    }

    @Test
    void anEvictionOfLongAgoExcusesNoNewOnes() {
        RecentLoss loss = finish(RecentLoss.NONE.and(60_000_000, true), 100);

        assertThat(loss.and(2_000_000, true).and(2_000_000, true).isTolerable()).isFalse();
    }
}
