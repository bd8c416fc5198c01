package io.ullage.kubernetes.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.formats.kubernetes.AgentLease;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class FleetSummaryTest {
    private static final Instant NOW = Instant.parse("2030-01-01T00:00:00Z");

    private static FleetSummary.NodeRow node(String name, String pool, boolean lending, long ageSeconds) {
        var report = new AgentLease.Report(pool, lending, "1", new AgentLease.Figures(1000, 20, 300, 4, 5, 6, 7), null);
        var lease = new AgentLease(name, NOW.minusSeconds(ageSeconds), Duration.ofSeconds(150), report);
        return FleetSummary.rowOf(AgentLease.read(lease.toJson()).orElseThrow(), "ullage", NOW);
    }

    @Test
    void aPoolSumsItsNodesButForTheStale() {
        FleetSummary fleet = FleetSummary.of(List.of(
                node("d", "web", false, 0),
                node("c", "spot", true, 151),
                node("b", "spot", true, 150),
                node("a", "spot", true, 0)));

        assertThat(fleet.nodes())
                .map(node -> node.name() + " " + node.state())
                .containsExactly("a lending", "b lending", "c stale", "d observing");
        assertThat(fleet.pools())
                .containsExactly(
                        new FleetSummary.PoolRow(
                                "ullage", "spot", 3, 2, 1, new AgentLease.Figures(2000, 40, 600, 8, 10, 12, 14)),
                        new FleetSummary.PoolRow(
                                "ullage", "web", 1, 0, 0, new AgentLease.Figures(1000, 20, 300, 4, 5, 6, 7)));
    }
}
