package io.ullage.core.advisor;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.nodesample.WorkloadUsage;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EvictionTest {
    private static final WorkloadUsage OVERLOAD = AdvisorFixture.busy(2000, 8000);
    private static final WorkloadUsage WAITING = AdvisorFixture.busy(10, 1000);

    private final AdvisorFixture node = new AdvisorFixture(2);
    private final WorkloadInfo web = node.add("web", Level.SHARED, 0, OVERLOAD);
    private final WorkloadInfo job = node.add("job", Level.RECLAIMED, 0, WAITING);

    @Test
    void squeezesAtOnceAndThenTakesTheLeastImportantJobThatWantsACpu() {
        node.add("expensive", Level.RECLAIMED, 5, AdvisorFixture.busy(10, 4000));
        node.add("asleep", Level.RECLAIMED, -5, AdvisorFixture.busy(0, 0));
        node.add("critical", Level.RECLAIMED, Pod.CLUSTER_CRITICAL, WAITING);
        assertThat(node.play(1).layout().withheld()).isEqualTo(IdSet.below(2));
        node.play(120);
        assertThat(node.evictions).containsExactly("job@4", "expensive@14");
    }

    @Test
    void standaloneAnOverloadIsReportedAndBatchIsLeftToWait() {
        node.eviction = EvictionSettings.DEFAULTS;

        assertThat(node.play(600).layout()).isEqualTo(PoolAssignment.NONE);

        assertThat(node.evictions).isEmpty();
        assertThat(node.events)
                .singleElement()
                .satisfies(event -> assertThat(event.reason()).startsWith("load pressure begins"));
    }

    @Test
    void aPauseCostsNoJobItsLifeForCpuAndTheCountsStartAgainAfterIt() {
        node.add("starved", Level.RECLAIMED, 1, new ColocationOptions("share", false, 1.0), 4000, 0, WAITING);
        node.paused = true;
        node.lentMillicores = 50;
        node.play(600);
        assertThat(node.evictions).isEmpty();

        node.paused = false;
        node.play(5);
        assertThat(node.evictions).containsExactly("job@604");
    }

    @Test
    void spikesEvictNobodyAndBatchRecovers() {
        for (int spike = 0; spike < 100; spike++) {
            node.uses.put(web, OVERLOAD);
            node.play(1 + spike % 3);
            node.uses.put(web, AdvisorFixture.busy(100, 100));
            assertThat(node.play(1).layout()).isEqualTo(PoolAssignment.NONE);
        }
        assertThat(node.evictions).isEmpty();
        assertThat(node.events).as("a squeeze and its end, once a minute").hasSize(10);
    }

    @Test
    void servicesGoOnlyByConsentAndAfterBatch() {
        node.rule(EvictionSettings.Kind.LOAD, EvictionSettings.Mode.ON, true);
        node.add("calm", Level.SHARED, 0, AdvisorFixture.busy(100, 100));
        node.add("daemon", Level.SYSTEM, -9, AdvisorFixture.busy(100, 100));
        node.play(60);
        assertThat(node.evictions).containsExactly("job@4", "web@14");
    }

    @Test
    void katalystsPresetWaitsForTheAverageAndThenForEightSamples() {
        node.advisor = AdvisorSettings.KATALYST;
        node.eviction = EvictionSettings.KATALYST;
        node.play(300);
        assertThat(node.evictions).containsExactly("job@271");
    }

    @Test
    void aServiceAtItsOwnQuotaIsNoOverload() {
        node.uses.remove(web);
        node.add("capped", Level.SHARED, 0, ColocationOptions.NONE, 0, 500, AdvisorFixture.busy(500, 8000));
        assertThat(node.play(20).layout()).isEqualTo(PoolAssignment.NONE);
        assertThat(node.evictions).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"unknown", "impossible", "gap", "clock set back"})
    void aDoubtfulReadingStartsTheCountAgain(String fault) {
        node.play(3);
        switch (fault) {
            case "unknown" -> node.uses.put(web, WorkloadUsage.UNKNOWN);
            case "impossible" -> node.uses.put(web, AdvisorFixture.busy(900_000, 900_000));
            case "gap" -> node.nowMs += 60_000;
            default -> node.nowMs -= 60_000;
        }
        node.play(1);
        node.uses.put(web, OVERLOAD);
        node.play(2);
        assertThat(node.evictions).isEmpty();
        node.play(2);
        assertThat(node.evictions).hasSize(1);
    }

    @Test
    void aDryRunTellsOnceTakesNothingAndSpendsNoCoolDown() {
        node.rule(EvictionSettings.Kind.LOAD, EvictionSettings.Mode.DRY_RUN, false);
        assertThat(node.play(8).layout()).isEqualTo(PoolAssignment.NONE);
        assertThat(node.events)
                .singleElement()
                .satisfies(note -> assertThat(note.ranking().after(note.reason()))
                        .contains(
                                "is 400% of its 2 CPUs",
                                "above 180% in 4 of the last 4", "default/job (reclaimed, priority 0, load 1)"));
        node.rule(EvictionSettings.Kind.LOAD, EvictionSettings.Mode.ON, false);
        node.play(4);
        assertThat(node.evictions).containsExactly("job@12");
    }

    @Test
    void theCoolDownOutlastsARestart() {
        node.cycle = new AdvisorCycle(List.of(-2000L));
        node.play(20);
        assertThat(node.evictions).containsExactly("job@8");
    }

    @Test
    void aVictimThatLingersStaysSqueezedAndNobodyFollowsIt() {
        node.victimsLeave = false;
        node.add("next", Level.RECLAIMED, 1, WAITING);
        node.play(25);
        node.uses.put(web, AdvisorFixture.busy(0, 0));
        assertThat(node.play(5).layout().withheld()).isEqualTo(IdSet.below(2));
        node.uses.remove(job);
        assertThat(node.play(1).layout()).isEqualTo(PoolAssignment.NONE);
        assertThat(node.evictions).containsExactly("job@4");
    }

    @Test
    void noMoreThanFourGoInAMinute() {
        for (int i = 1; i <= 5; i++) {
            node.add("job" + i, Level.RECLAIMED, i, WAITING);
        }
        node.play(70);
        assertThat(node.evictions).containsExactly("job@4", "job1@14", "job2@24", "job3@34", "job4@64");
    }

    @Test
    void afterARefusalBatchStaysSqueezedAndAnotherIsTriedWithNoCoolDown() {
        node.victimsLeave = false;
        node.add("next", Level.RECLAIMED, 1, WAITING);
        node.play(4);
        node.cycle.refused(job);
        assertThat(node.play(1).layout().withheld()).isEqualTo(IdSet.below(2));
        node.play(1);
        assertThat(node.evictions).containsExactly("job@4", "next@6");
    }

    @Test
    void aConditionOutlastsItsPressureByTheTransition() {
        node.uses.put(web, AdvisorFixture.busy(2000, 3000));
        node.play(10);
        node.uses.put(web, AdvisorFixture.busy(0, 0));
        node.play(30);
        assertThat(node.round.decision().reports()).anyMatch(EvictionDecision.Report::condition);
        node.play(1);
        assertThat(node.round.decision().reports()).noneMatch(EvictionDecision.Report::condition);
        assertThat(node.evictions).isEmpty();
    }

    @Test
    void suppressionTakesOnlyStarvedJobsUntilTheRestFit() {
        node.uses.clear();
        node.lentMillicores = 1000;
        var tolerant = new ColocationOptions("share", false, 2.0);
        node.add("idle", Level.RECLAIMED, 0, tolerant, 9000, 0, AdvisorFixture.busy(0, 0));
        node.add("large", Level.RECLAIMED, 0, tolerant, 2000, 0, AdvisorFixture.busy(500, 2000));
        node.add("small", Level.RECLAIMED, 0, tolerant, 1000, 0, AdvisorFixture.busy(500, 1000));
        node.play(700);
        assertThat(node.evictions).containsExactly("large@302");
    }

    @Test
    void memoryStallCostsBatchItsCacheAndThenAJobButOnlyWhenMemoryIsFull() {
        node.paused = true; // That spares no job in a shortage.

        node.uses.put(web, new WorkloadUsage(0, 0, 0, AdvisorFixture.GIB, 0, 400));
        node.uses.put(job, new WorkloadUsage(0, 0, 0, AdvisorFixture.GIB, AdvisorFixture.GIB, 0));
        node.play(20);
        assertThat(node.events).isEmpty();
        node.lentBytes = 2 * AdvisorFixture.GIB;
        assertThat(node.play(1).memory().reclaims())
                .extracting(MemoryAdvice.Reclaim::workload)
                .containsExactly(job);
        node.play(20);
        assertThat(node.evictions).containsExactly("job@34");
    }

    @Test
    void batchThatCanLeaveABusyNumaNodeIsMovedAndNotEvicted() {
        node.rule(EvictionSettings.Kind.NUMA, EvictionSettings.Mode.ON, false);
        node.uses.put(web, AdvisorFixture.busy(1000, 1000));
        node.nodes.put(1, new NodeSample.NodeUse(1000, 8 * AdvisorFixture.GIB, AdvisorFixture.GIB));
        assertThat(node.play(90).layout().withheld()).isEqualTo(IdSet.of(1));
        assertThat(node.evictions).isEmpty();
    }
}
