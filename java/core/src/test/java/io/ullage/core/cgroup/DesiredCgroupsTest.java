package io.ullage.core.cgroup;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.node.Node;
import io.ullage.core.node.Nodes;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.CgroupSettings;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.settings.Reservations;
import io.ullage.core.settings.Reservations.Reservation;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Pods;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On a machine of 8 CPUs and 18Gi, of which 1 CPU and 2Gi are reserved. */
class DesiredCgroupsTest {
    private static final CgroupHierarchy TREES = new CgroupHierarchy("ullage");
    private static final CgroupSettings EVERYTHING = new CgroupSettings(
            null, true, 50_000, 64, 50, new CgroupSettings.Memory(true, 0.5, true, false), Duration.ZERO, false, false);

    private static DesiredCgroups layout(CgroupSettings cgroups, Pod... pods) {
        var reservations = new Reservations(
                new Reservation(Resources.parse(Map.of("cpu", "1", "memory", "2Gi")), "/kube", false),
                Reservation.NONE,
                IdSet.EMPTY,
                Map.of(),
                Reservations.DEFAULTS.thresholds(),
                true);
        return new AllocationTotals(
                        Arrays.stream(pods).map(DesiredCgroupsTest::shared).toList())
                .layout(new Node(
                        Nodes.machine(2, 4), Nodes.settings(PlacementSettings.DEFAULTS, reservations, cgroups)));
    }

    private static Allocation shared(Pod pod) {
        return new Allocation(pod, Grant.NONE, null);
    }

    private static List<Long> numbers(CgroupValues values, CgroupSetting... controls) {
        return Arrays.stream(controls)
                .map(control -> values.get(control).orElseThrow())
                .toList();
    }

    @ParameterizedTest
    @CsvSource({"2, 1, 1", "3, 2, 1", "1024, 100, 39", "2048, 174, 79", "262144, 10000, 10000"})
    void bothWeightsKeepTheEndsAndOneKeepsTheDefault(long shares, long curved, long linear) {
        assertThat(List.of(CpuUnits.curvedWeight(shares), CpuUnits.linearWeight(shares)))
                .containsExactly(curved, linear);
    }

    @Test
    void theTreeGetsCapacityLessReservationsAndPodsAlsoLoseThresholdAndHugePages() {
        DesiredCgroups layout = layout(CgroupSettings.DEFAULTS);

        assertThat(numbers(
                        layout.of(QosClass.GUARANTEED),
                        CgroupSetting.CPU_SHARES,
                        CgroupSetting.MEMORY_MAX,
                        CgroupSetting.CPU_QUOTA_USEC))
                .containsExactly(7168L, 16 * Nodes.GIB, -1L);
        assertThat(layout.node().allocatable("memory")).isEqualTo(14 * Nodes.GIB - 100 * Amounts.MIB);
        assertThat(layout.of(QosClass.GUARANTEED).hugePageLimits()).isEqualTo(Map.of(2L << 20, 1L << 62));
        assertThat(layout.node().reservedCpus()).hasToString("0");
        assertThat(layout.reservedCgroups().get("/kube").numbers())
                .isEqualTo(Map.of(
                        CgroupSetting.CPU_SHARES,
                        1024L,
                        CgroupSetting.CPU_WEIGHT,
                        100L,
                        CgroupSetting.MEMORY_MAX,
                        2 * Nodes.GIB));
    }

    @Test
    void classesFollowTheirPods() {
        DesiredCgroups layout = layout(
                EVERYTHING,
                Pods.pod("g", "cpu=1 memory=4Gi"),
                Pods.pod("b", "cpu=500m/ memory=2Gi/"),
                Pods.pod("r", Level.RECLAIMED, "cpu=1/ memory=1Gi/"));
        CgroupSetting[] controls = {CgroupSetting.CPU_SHARES, CgroupSetting.MEMORY_MAX, CgroupSetting.MEMORY_MIN};

        assertThat(layout.of(QosClass.GUARANTEED).get(CgroupSetting.MEMORY_MIN)).contains(6 * Nodes.GIB);
        assertThat(numbers(layout.of(QosClass.BURSTABLE), controls))
                .containsExactly(512L, 14 * Nodes.GIB, 2 * Nodes.GIB);
        assertThat(numbers(layout.of(QosClass.BEST_EFFORT), controls)).containsExactly(2L, 13 * Nodes.GIB, 0L);
    }

    @Test
    void aBurstableContainerGetsMemoryQosSwapAndThePodsLimit() {
        Pod pod = Pods.pod("b", "pod cpu=/2 + cpu=1/ memory=9Gi/11Gi hugepages-2Mi=4Mi");
        DesiredCgroups layout = layout(EVERYTHING);
        CgroupValues values = layout.of(shared(pod), pod.mainContainer());

        assertThat(numbers(
                        values,
                        CgroupSetting.CPU_WEIGHT,
                        CgroupSetting.CPU_QUOTA_USEC,
                        CgroupSetting.CPU_PERIOD_USEC,
                        CgroupSetting.MEMORY_MIN,
                        CgroupSetting.MEMORY_HIGH,
                        CgroupSetting.SWAP_MAX,
                        CgroupSetting.OOM_GROUP))
                .containsExactly(100L, 100_000L, 50_000L, 9 * Nodes.GIB, 10 * Nodes.GIB, Nodes.GIB, 1L);
        assertThat(values.hugePageLimits()).isEqualTo(Map.of(2L << 20, 4L << 20));
        assertThat(numbers(layout.of(shared(pod)), CgroupSetting.CPU_WEIGHT, CgroupSetting.PIDS_MAX))
                .containsExactly(39L, 64L);
    }

    @Test
    void aContainerThatAsksForNothingIsNotThrottled() {
        Pod pod = Pods.pod("e", "app");

        assertThat(layout(EVERYTHING).of(shared(pod), pod.mainContainer()).limit(CgroupSetting.MEMORY_HIGH))
                .isEmpty();
    }

    @Test
    void cpusOfItsOwnLiftTheQuota() {
        Pod pod = Pods.pod("g", "cpu=2 memory=1Gi + cpu=500m memory=1Gi");
        var allocation = new Allocation(
                pod, new Grant(Map.of("c0", Grant.Share.NONE.withCpus(IdSet.of(2, 3))), List.of(), null), null);
        DesiredCgroups layout = new AllocationTotals(List.of(allocation))
                .layout(layout(CgroupSettings.DEFAULTS).node());

        assertThat(layout.of(allocation).limit(CgroupSetting.CPU_QUOTA_USEC)).isEmpty();
        assertThat(pod.containers())
                .map(container -> layout.of(allocation, container))
                .map(values -> values.cpus() + " "
                        + values.get(CgroupSetting.CPU_QUOTA_USEC).orElseThrow())
                .containsExactly("2-3 -1", "0-1,4-7 50000");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        cpu=1 memory=1Gi                        | -997
        app                                     | 1000
        cpu=1/                                  | 999
        memory=9Gi/                             | 500
        memory=18Gi/                            | 3
        sidecar memory=1Mi/ + memory=9Gi/       | 500
        pod memory=18Gi/ + app + app            | 500
        """)
    void scoresTheFirstContainerForTheOomKiller(String containers, int score) {
        Pod pod = Pods.pod("a", containers);

        assertThat(layout(CgroupSettings.DEFAULTS)
                        .oomScoreAdj(shared(pod), pod.containers().get(0)))
                .hasValue(score);
    }

    @Test
    void aPlainCommandIsNotRankedWithBatch() {
        Pod pod = Pods.pod("a", "cpu=1/");
        Pod requesting = Pods.pod("a", "memory=1Gi/");

        assertThat(layout(CgroupSettings.DEFAULTS)
                        .oomScoreAdj(
                                new Allocation(requesting, Grant.NONE, new ProcessId(1, 1)),
                                requesting.mainContainer()))
                .isEmpty();
        assertThat(layout(CgroupSettings.DEFAULTS)
                        .oomScoreAdj(new Allocation(pod, Grant.NONE, new ProcessId(1, 1)), pod.mainContainer()))
                .isEmpty();
    }

    @Test
    void namesComeBackFromEitherDriver() {
        CgroupName name = TREES.of(Pods.pod("pod", "cpu=1/"));

        assertThat(name.slicePath()).isEqualTo("ullage.slice/ullage-burstable.slice/ullage-burstable-poduid_Pod.slice");
        assertThat(TREES.podUid(CgroupName.ofSlicePath(name.slicePath()))).contains("uid-pod");
        assertThat(TREES.batch().slicePath())
                .as("beside the services, not inside")
                .isEqualTo("ullage_reclaimed.slice");
    }
}
