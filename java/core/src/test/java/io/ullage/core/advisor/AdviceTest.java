package io.ullage.core.advisor;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdviceTest {
    private final AdvisorFixture node = new AdvisorFixture(20);

    @Test
    void headroomFallsAtOnceToZeroAndRisesByATenthASecond() {
        WorkloadInfo web = node.add("web", Level.SHARED, 0, AdvisorFixture.busy(4000, 4000));
        assertThat(node.play(1).headroom().millicores()).isEqualTo(14_000);
        assertThat(node.round.advice().headroomByNode().values())
                .extracting(Headroom::millicores)
                .containsExactly(7000L, 7000L);
        node.uses.put(web, AdvisorFixture.busy(19_000, 19_000));
        node.lentBytes = MemoryLending.FLOOR_BYTES;
        assertThat(node.play(1).headroom()).isEqualTo(new Headroom(0, 0));
        node.uses.put(web, AdvisorFixture.busy(0, 0));
        assertThat(node.play(3).headroom().millicores()).isEqualTo(6000);
    }

    @Test
    void unmanagedProcessesCountOnceTheyLast() {
        node.play(3);
        node.unmanagedMillicores = 8000;
        assertThat(node.play(1).headroom().millicores()).isEqualTo(19_000);
        assertThat(node.play(1).headroom().millicores()).isEqualTo(9000);
    }

    @Test
    void aPodRampsUpOnAllCpusAndThenJoinsItsPool() {
        node.add("web", Level.SHARED, 0, AdvisorFixture.busy(2400, 2400));
        node.add(
                "db", Level.SHARED, 0, new ColocationOptions("data", false, null), 0, 0, AdvisorFixture.busy(800, 800));
        assertThat(node.play(10).layout()).isEqualTo(PoolAssignment.NONE);
        assertThat(node.play(1).layout().cpusByUid())
                .containsEntry("db", node.pool("data"))
                .containsEntry("web", node.pool("share"));
        assertThat(List.of(
                        node.pool("data").size(),
                        node.pool("share").size(),
                        node.pool("reclaim").size()))
                .containsExactly(7, 13, 20);
    }

    @Test
    void aBoundPoolHasItsNodeAndTheOthersTheRest() {
        node.add(
                "near",
                Level.SHARED,
                0,
                new ColocationOptions("share", true, null),
                0,
                0,
                AdvisorFixture.busy(800, 800));
        node.play(1);
        assertThat(List.of(node.pool("share"), node.pool("share-NUMA1")))
                .containsExactly(IdSet.parse("0-9"), IdSet.parse("10-19"));
    }

    @Test
    void feedbackGrowsAPoolThatStallsThoughItsUseIsLow() {
        node.advise(true, false, node.advisor.memory());
        node.add("web", Level.SHARED, 0, new WorkloadUsage(800, 800, 600, 0, 0, 0));
        node.add(
                "db", Level.SHARED, 0, new ColocationOptions("data", false, null), 0, 0, AdvisorFixture.busy(800, 800));
        node.play(10);
        assertThat(node.pool("share").size()).isEqualTo(10);
        node.play(5);
        assertThat(node.pool("share").size()).isGreaterThan(15);
    }

    @Test
    void aNoisyPodIsIsolatedUntilItHasBeenCalmForTwoMinutes() {
        node.advise(false, true, node.advisor.memory());
        node.add("large", Level.SHARED, 0, ColocationOptions.NONE, 10_000, 0, AdvisorFixture.busy(0, 0));
        WorkloadInfo noisy =
                node.add("noisy", Level.SHARED, 0, ColocationOptions.NONE, 2000, 0, AdvisorFixture.busy(4000, 4000));
        assertThat(node.play(2).pools()).hasSize(2);
        node.play(1);
        assertThat(node.pool("isolation-noisy").size()).isEqualTo(2);
        assertThat(node.pool("reclaim").size()).isEqualTo(18);
        node.uses.put(noisy, AdvisorFixture.busy(0, 0));
        assertThat(node.play(119).pools()).hasSize(3);
        assertThat(node.play(1).pools()).hasSize(2);
    }

    @Test
    void aPressedNodeLosesTheLargestCachesAndBatchUntilAllArePressed() {
        node.advise(false, false, new AdvisorSettings.Memory(0, false, AdvisorFixture.GIB, true, true, false));
        node.add("small", Level.RECLAIMED, 0, new WorkloadUsage(0, 0, 0, 0, AdvisorFixture.GIB, 0));
        WorkloadInfo large =
                node.add("large", Level.RECLAIMED, 0, new WorkloadUsage(0, 0, 0, 0, 3 * AdvisorFixture.GIB, 0));
        node.nodes.put(1, new NodeSample.NodeUse(0, 8 * AdvisorFixture.GIB, 0));
        MemoryAdvice advice = node.play(1).memory();
        assertThat(advice.reclaims()).extracting(MemoryAdvice.Reclaim::workload).containsExactly(large);
        assertThat(advice.avoidedNodes()).isEqualTo(IdSet.of(1));
        node.nodes.put(0, node.nodes.get(1));
        assertThat(node.play(1).memory().avoidedNodes()).isEqualTo(IdSet.EMPTY);
    }

    @ParameterizedTest
    @CsvSource({"0, 10000", "50, 5000", "100, 0", "-1, 0"})
    void offloadingEasesOffAsAJobStalls(long stallPermille, long bytes) {
        node.advise(false, false, new AdvisorSettings.Memory(0, false, 0, false, false, true));
        node.add("job", Level.RECLAIMED, 0, new WorkloadUsage(0, 0, 0, 1_000_000, 0, stallPermille));
        assertThat(node.play(1).memory().reclaims().stream()
                        .mapToLong(MemoryAdvice.Reclaim::bytes)
                        .sum())
                .isEqualTo(bytes);
    }
}
