package io.ullage.core.admission;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.node.Machine;
import io.ullage.core.node.Nodes;
import io.ullage.core.topology.IdSet;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PlacementRepairTest {
    private static final Machine WHOLE = Nodes.machine(2, 4);

    private static Machine without(String cpus) {
        return Nodes.machine(WHOLE.topology().numaNodes().stream()
                .map(node -> Nodes.numaNode(node.id(), node.cpus().minus(IdSet.parse(cpus)), node.memoryBytes()))
                .toList());
    }

    @Test
    void replacesOnlyTheCpuThatWentOffline() {
        var fixture = new AdmissionFixture(WHOLE, "single-numa-node");
        fixture.admitAll("cpu=2 memory=1Gi x.io/gpu=1; cpu=1 memory=1Gi");

        assertThat(fixture.change(without("1"), "single-numa-node")).isEqualTo(Map.of("p0", "0,3#g0"));
        assertThat(fixture.change(WHOLE, "single-numa-node")).isEmpty();
    }

    @Test
    void aPodWithNoPlaceRunsOnThePoolUntilThereIsOne() {
        var fixture = new AdmissionFixture(WHOLE, "");
        fixture.admitAll("cpu=4 memory=1Gi; cpu=3 memory=1Gi x.io/gpu=1");

        assertThat(fixture.change(without("7"), "")).isEqualTo(Map.of("p1", "#g0"));
        assertThat(fixture.admitted.get("uid-p1").grant().caveat()).contains("one CPU always stays shared");
        assertThat(fixture.change(without("7"), "")).isEmpty();
        assertThat(fixture.change(WHOLE, "")).isEqualTo(Map.of("p1", "4-6#g0"));
        assertThat(fixture.admitted.get("uid-p1").grant().caveat()).isNull();
    }

    @Test
    void followsAChangeOfPolicyAndKeepsWhatIsStillValid() {
        var fixture = new AdmissionFixture(WHOLE, "no-static");
        fixture.admitAll("cpu=2 memory=1Gi; cpu=2 memory=1Gi; cpu=500m/");

        assertThat(fixture.change(WHOLE, "")).isEqualTo(Map.of("p0", "0-1", "p1", "2-3"));
        assertThat(fixture.change(WHOLE, "reserve=0-1")).isEqualTo(Map.of("p0", "4-5"));
        assertThat(fixture.change(WHOLE, "reserve=0-1 Static restricted"))
                .isEqualTo(Map.of("p0", "4-5@1", "p1", "2-3@0"));
        assertThat(fixture.change(WHOLE, "no-static")).isEqualTo(Map.of("p0", "pool", "p1", "pool"));
    }
}
