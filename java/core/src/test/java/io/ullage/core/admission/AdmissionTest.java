package io.ullage.core.admission;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.lending.Capacity;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.node.Machine;
import io.ullage.core.node.Nodes;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.placement.Devices;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Pods;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** On two nodes of four CPUs, with one GPU on the first and two on the second. */
class AdmissionTest {
    private static final Machine MACHINE = Nodes.machine(2, 4);

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        whole cores first            |                                   | cpu=2 memory=1Gi; cpu=1 memory=1Gi; cpu=2 memory=1Gi | 0-1; 2; 4-5
        only whole Guaranteed CPUs   |                                   | cpu=1500m memory=1Gi; cpu=1; pod cpu=1 memory=1Gi + cpu=1 memory=1Gi | pool; pool; pool
        none under the other policy  | no-static                         | cpu=2 memory=1Gi | pool
        never a reserved CPU         | reserve=0                         | cpu=1 memory=1Gi; cpu=7 memory=1Gi; cpu=6 memory=1Gi | 1; UnexpectedAdmissionError; 2-7
        one CPU stays shared         |                                   | cpu=8 memory=1Gi; cpu=7 memory=1Gi | OutOfcpu; 0-6
        also when reserved ones are not | reserve=0 strict-cpu-reservation | cpu=7 memory=1Gi | OutOfcpu
        whole cores only             | reserve=0 full-pcpus-only         | cpu=3 memory=1Gi; cpu=2 memory=1Gi; cpu=6 memory=1Gi | SMTAlignmentError; 2-3; SMTAlignmentError
        no halves beside reserved ones | reserve=0,2 full-pcpus-only best-effort | cpu=2 memory=1Gi | 4-5
        evenly over nodes            | distribute-cpus-across-numa       | cpu=6 memory=1Gi | 0-2,4-6
        init CPUs are reused         |                                   | init cpu=2 memory=1Gi + cpu=2 memory=1Gi | 0-1 + 0-1
        and never left over          | reserve=0                         | init cpu=1 memory=1Gi + cpu=2 memory=1Gi | 2 + 2-3
        a sidecar's are not          |                                   | sidecar cpu=2 memory=1Gi + init cpu=2 memory=1Gi + cpu=2 memory=1Gi | 0-1 + 2-3 + 2-3
        one node or nothing          | single-numa-node                  | cpu=3 memory=1Gi; cpu=3 memory=1Gi; cpu=2 memory=1Gi | 0-2; 4-6; TopologyAffinityError
        best effort splits           | best-effort reserve=0             | cpu=2 memory=1Gi; cpu=3 memory=1Gi; cpu=2 memory=1Gi | 2-3; 4-6; 1,7
        containers may part          | single-numa-node                  | cpu=3 memory=1Gi + cpu=3 memory=1Gi | 0-2 + 4-6
        but not at pod scope         | single-numa-node pod              | cpu=3 memory=1Gi + cpu=3 memory=1Gi; cpu=2 memory=1Gi + cpu=2 memory=1Gi | TopologyAffinityError; 0-1 + 2-3
        memory leads the CPUs        | single-numa-node Static           | cpu=1 memory=7Gi; cpu=1 memory=2Gi; cpu=1 memory=7Gi | 0@0; 4@1; TopologyAffinityError
        huge pages too               | restricted Static                 | cpu=1 memory=1Gi hugepages-2Mi=1Gi; cpu=1 memory=1Gi hugepages-2Mi=2Mi | 0@0; 4@1
        a node in use joins no group | Static                            | cpu=500m memory=1Gi; cpu=500m memory=9Gi | @0; UnexpectedAdmissionError
        and a group is not split     | Static                            | cpu=500m memory=9Gi; cpu=500m memory=1Gi | @0-1; @0-1
        init memory is reused        | single-numa-node Static           | init cpu=1 memory=8Gi + cpu=1 memory=8Gi | 0@0 + 0@0
        devices lead the CPUs        | single-numa-node                  | cpu=1 memory=1Gi x.io/gpu=2; x.io/gpu=1; x.io/gpu=1 | 4#g1,g2; #g0; TopologyAffinityError
        init devices are reused      |                                   | init x.io/gpu=1 + x.io/gpu=2; x.io/gpu=2 | #g0 + #g0,g1; UnexpectedAdmissionError
        nobody offers it             |                                   | x.io/fpga=1 | OutOfx.io/fpga
        mixed widths, as the kubelet | restricted                        | cpu=6 memory=1Gi x.io/gpu=1 | TopologyAffinityError
        mixed widths, mended         | restricted allow-mixed-widths     | cpu=6 memory=1Gi x.io/gpu=1 | 0-5#g0
        ties, as the kubelet         | restricted                        | cpu=1 memory=1Gi; cpu=1 memory=1Gi | 0; 1
        ties, mended                 | restricted prefer-least-loaded-numa-nodes | cpu=1 memory=1Gi; cpu=1 memory=1Gi | 0; 4
        sums                         | reserve=0                         | cpu=7/; cpu=1m/; memory=16Gi/; memory=1Mi/; hugepages-2Mi=3Gi | pool; OutOfcpu; pool; OutOfmemory; OutOfhugepages-2Mi
        """)
    void placesPodsInTurn(String behaviour, String settings, String pods, String expected) {
        assertThat(new AdmissionFixture(MACHINE, settings).admitAll(pods)).isEqualTo(expected);
    }

    @Test
    void aRefusalGivesTheFiguresAndTakesNothing() {
        var fixture = new AdmissionFixture(MACHINE, "single-numa-node Static");
        fixture.admitAll("cpu=1 memory=7Gi; cpu=2 memory=2Gi");
        DesiredCgroups before = fixture.totals.layout(fixture.node);

        fixture.admitAll("cpu=1 memory=1Gi x.io/gpu=1 + cpu=3 memory=4Gi");

        assertThat(fixture.refusal.message())
                .isEqualTo(
                        "container c1 asks for 3 CPUs, 4Gi of memory on one NUMA node (single-numa-node); node 0 has 2 CPUs, 0 of memory free; node 1 has 2 CPUs, 6Gi of memory free; the most of that which fits on one node is 2 CPUs, 4Gi of memory, on node 1");
        assertThat(fixture.totals.layout(fixture.node)).isEqualTo(before);
    }

    @Test
    void batchBorrowsWhatOthersHaveBookedButNotWhatTheyOwn() {
        var fixture = new AdmissionFixture(MACHINE, "");
        fixture.admitAll("cpu=3 memory=1Gi; cpu=5/");

        assertThat(fixture.totals.layout(fixture.node).lendable().cpus())
                .as("nor the owner's sibling")
                .hasToString("4-7");
        assertThat(fixture.admit(Pods.pod("a", Level.RECLAIMED, "cpu=4 memory=3Gi")))
                .isEqualTo("pool");
        assertThat(fixture.admit(Pods.pod("b", Level.RECLAIMED, "cpu=1m")))
                .isEqualTo("OutOfullage.io/reclaimed-millicpu");
        fixture.borrowedBytes = 4 * Nodes.GIB;
        assertThat(fixture.admit(Pods.pod("c", Level.RECLAIMED, "app"))).isEqualTo("OutOfullage.io/reclaimed-memory");
    }

    @Test
    void levelsNamesAndPlacesHaveTheirRules() {
        var fixture = new AdmissionFixture(MACHINE, "reserve=0");

        assertThat(fixture.admit(Pods.pod("a", Level.DEDICATED, "cpu=1/"))).isEqualTo("1");
        assertThat(fixture.admit(Pods.pod("b", Level.SHARED, "cpu=1 memory=1Gi")))
                .isEqualTo("pool");
        assertThat(fixture.admit(Pods.pod("c", Level.SYSTEM, "app"))).isEqualTo("Forbidden");
        assertThat(fixture.admit(new Pod("other", "default", "a", null, 0, Duration.ZERO, Pods.demand("app"))))
                .isEqualTo("AlreadyExists");
        assertThat(fixture.admitAll("app;".repeat(11))).endsWith("pool; OutOfpods");
        assertThat(new AdmissionFixture(MACHINE, "no-static").admit(Pods.pod("a", Level.DEDICATED, "cpu=1")))
                .isEqualTo("Forbidden");
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        the same again              | cpu=2 memory=1Gi x.io/gpu=1 | 2-3@0#g0
        more memory moves nothing   | cpu=2 memory=7Gi x.io/gpu=1 | 2-3@0#g0
        shrinks within its own      | cpu=1 memory=1Gi x.io/gpu=1 | 2@0#g0
        grows around its own        | cpu=3 memory=1Gi x.io/gpu=1 | 1-3@0#g0
        cannot leave its device     | cpu=4 memory=1Gi x.io/gpu=1 | TopologyAffinityError
        keeps its class             | cpu=2/3 memory=1Gi x.io/gpu=1 | Infeasible
        and its devices             | cpu=2 memory=1Gi x.io/gpu=2 | Infeasible
        """)
    void resizesInPlace(String behaviour, String next, String expected) {
        var fixture = new AdmissionFixture(MACHINE, "single-numa-node Static reserve=0");
        fixture.admit(Pods.pod("a", "cpu=2 memory=1Gi x.io/gpu=1"));

        assertThat(fixture.admit(Pods.pod("a", next))).isEqualTo(expected);
        assertThat(fixture.totals.placed()).containsExactlyElementsOf(fixture.admitted.values());
    }

    @Test
    void asksThePluginAmongTheAlignedDevicesOnly() {
        var fixture = new AdmissionFixture(MACHINE, "single-numa-node reserve=0-3");
        List<Devices.Question> asked = new ArrayList<>();
        fixture.devices = new Devices(
                fixture.devices.offers(), question -> asked.add(question) ? List.of("g0", "g2", "nonsense") : null);

        assertThat(fixture.admitAll("cpu=1 memory=1Gi x.io/gpu=1")).isEqualTo("4#g2");
        assertThat(asked).containsExactly(new Devices.Question("x.io/gpu", List.of("g1", "g2"), List.of(), 1));
    }

    @Test
    void pairsCpusWithoutMemoryWithTheNearestAndLeavesMemoryWithoutCpusAlone() {
        Machine odd = Nodes.machine(List.of(
                Nodes.numaNode(0, IdSet.parse("0-1"), 0, 10, 30, 12, 80),
                Nodes.numaNode(3, IdSet.parse("2-3"), 9 * Nodes.GIB, 30, 10, 30, 80),
                Nodes.numaNode(72, IdSet.parse("4-5"), 9 * Nodes.GIB, 12, 30, 10, 80),
                Nodes.numaNode(250, IdSet.EMPTY, 65 * Nodes.GIB, 80, 80, 80, 10)));

        assertThat(new AdmissionFixture(odd, "single-numa-node Static").admitAll("cpu=4 memory=1Gi; memory=20Gi/"))
                .isEqualTo("0-1,4-5@72; OutOfmemory");
        assertThat(new AdmissionFixture(odd, "Static cpuless").admitAll("cpu=500m memory=20Gi"))
                .isEqualTo("@250");
    }

    @Test
    void cpusOnANodeWithoutMemoryAreGivenWithTheMemoryOfOthers() {
        var fixture = new AdmissionFixture(
                Nodes.machine(List.of(
                        Nodes.numaNode(0, IdSet.parse("0-1"), 0),
                        Nodes.numaNode(1, IdSet.parse("2-3"), 9 * Nodes.GIB))),
                "single-numa-node");
        assertThat(fixture.admitAll("cpu=2 memory=1Gi")).isEqualTo("0-1");
        Allocation held = fixture.admitted.get("uid-p0");
        assertThat(fixture.totals
                        .layout(fixture.node)
                        .of(held, held.pod().mainContainer())
                        .mems())
                .hasToString("1");
    }

    @Test
    void reservedCpusAreCheckedAgainstTheOnlineIdsAndNotTheirCount() {
        Machine holed = Nodes.machine(List.of(Nodes.numaNode(0, IdSet.parse("0-11,24-35"), 9 * Nodes.GIB)));
        var fixture = new AdmissionFixture(holed, "reserve=28-35");
        assertThat(SettingsValidator.of(fixture.node)).isEmpty();
        assertThat(fixture.admitAll("cpu=16 memory=1Gi")).isEqualTo("0-11,24-27");
        assertThat(SettingsValidator.of(new AdmissionFixture(holed, "reserve=11-12").node))
                .singleElement()
                .asString()
                .startsWith("reservedSystemCPUs names 12, and only 0-11,24-35 are online");
    }

    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        its neighbours are given  |                  | 2; 2; 2; 2 | 4-5; 0-1; 2-3; SMTAlignmentError
        it makes up an odd number | single-numa-node | 3; 3       | 4-6; SMTAlignmentError
        one CPU still stays shared | single-numa-node | 2; 2; 2; 1 | 0-1; 2-3; 4-5; OutOfcpu
        """)
    void aCoreWithAThreadOfflineSpoilsOnlyItself(String behaviour, String policy, String cpus, String expected) {
        Machine machine = Nodes.machine(List.of(
                Nodes.numaNode(0, IdSet.parse("0-3"), 9 * Nodes.GIB),
                Nodes.numaNode(1, IdSet.parse("4-6"), 9 * Nodes.GIB)));

        assertThat(new AdmissionFixture(machine, policy + " full-pcpus-only")
                        .admitAll(cpus.replaceAll("\\d", "cpu=$0 memory=1Gi")))
                .isEqualTo(expected);
    }

    @Test
    void aNodeThatHasTheAmountsAndIsRuledOutIsNotOffered() {
        var fixture = new AdmissionFixture(MACHINE, "restricted Static");
        fixture.admitAll("cpu=500m memory=9Gi; cpu=1 memory=1Gi");

        assertThat(fixture.refusal.message())
                .contains("memory that spans nodes rules it out")
                .doesNotContain("fits");
    }

    @Test
    void batchThatIsKeptOffEveryCpuGetsTheFloorAndNeverAnEmptySet() {
        var fixture = new AdmissionFixture(MACHINE, "");
        fixture.admitAll("cpu=7 memory=1Gi");
        fixture.totals.follow(new PoolAssignment(Map.of(), IdSet.below(8)));
        Capacity lendable = fixture.totals.layout(fixture.node).lendable();
        assertThat(lendable.cpus()).hasToString("7");
        assertThat(lendable.millicores()).isEqualTo(CpuLending.FLOOR_MILLICORES);
    }

    @Test
    void alignsBySocketWhereNoSingleNodeHasRoom() {
        String pods = "cpu=2 memory=1Gi; cpu=2 memory=1Gi";
        String onePerNode = "restricted reserve=0-2,4-6,8-10,12-15";

        assertThat(new AdmissionFixture(Nodes.machine(4, 4), onePerNode).admitAll(pods))
                .startsWith("TopologyAffinityError");
        assertThat(new AdmissionFixture(Nodes.machine(4, 4), onePerNode + " align-by-socket").admitAll(pods))
                .isEqualTo("3,7; TopologyAffinityError");
    }

    @Test
    void spreadsOverSixtyFourNodesInBoundedTime() {
        var fixture = new AdmissionFixture(Nodes.machine(64, 4), "distribute-cpus-across-numa best-effort Static");

        fixture.admitAll("cpu=1 memory=1Gi; cpu=125 memory=200Gi x.io/gpu=1");

        assertThat(fixture.totals.layout(fixture.node).exclusive().size()).isEqualTo(126);
    }
}
