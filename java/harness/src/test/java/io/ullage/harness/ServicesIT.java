package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Services that Ullage did not start, from top to the replay's page. */
@Timeout(120)
class ServicesIT {
    private static final String UNIT = "db@main.service";

    private static JsonNode row(Sandbox box, String name) throws IOException {
        return box.ullage("top", "-o", "json")
                .json()
                .get("services")
                .valueStream()
                .filter(row -> row.get("name").asText().equals(name))
                .findAny()
                .orElse(MissingNode.getInstance());
    }

    @Test
    void aUnitThatWaitsBehindBatchIsShownExplainedAndRecordedAlongWithAKill() throws Exception {
        Assume.runQueueProbe().close();
        try (var box = Assume.sandbox("cgroup")) {
            var cpu = new SharedCpu(box);
            // With the least weight, the unit shares its CPU evenly with batch.
            Cgroup slice = box.scratch().child("system.slice");
            CgroupFiles.of(slice).setWeight(slice, 0);
            Cgroup unit = box.scratch().child("system.slice/" + UNIT);
            cpu.spin(unit);
            MemoryLoad growing = MemoryLoad.in(box, unit);
            // Against a slice, the guard does not squeeze batch for the sake of a unit.
            box.configure("capacity: {cpu: " + ProcessPriorities.affinity(0).size() + "}");
            int port = Sandbox.freePort();
            Process agent = box.serve("--metrics", "127.0.0.1:" + port);
            Process recorder = box.startUllage("record", "--out", "day.rec");
            box.admitIdlePods(1);
            // A recording has only the events that come after its start.
            eventually(
                    () -> assertThat(box.directory.resolve("day.rec")).content().contains(UNIT));
            box.start(box.command(cpu.spinning(Sandbox.LAUNCHER, "run", "--qos", "reclaimed", "--")));
            box.workload("victim", Level.RECLAIMED).ask("hold", 200 * Amounts.MIB);
            // At full speed it would cross this small reserve within a tick, and the kernel would choose.
            growing.ask("heap 350 100");

            eventually(() -> assertThat(box.events()).anyMatch(event -> event.startsWith("hurt " + UNIT)));
            assertThat(row(box, UNIT).path("totalBehindBatchMs").asLong()).isPositive();
            assertThat(row(box, "default/pod-0").path("admitted").asBoolean()).isTrue();
            assertThat(Sandbox.fetch(port, "/metrics"))
                    .contains("ullage_service_behind_batch_seconds_total{name=\"" + UNIT);
            assertThat(box.ullage("explain", "db.service").out())
                    .contains("Batch hurt " + UNIT + " once", "BEHIND-BATCH");
            eventually(
                    () -> assertThat(box.directory.resolve("day.rec")).content().contains("\"hurt\"", "\"evicted\""));
            agent.destroy();
            agent.waitFor();
            recorder.waitFor();

            assertThat(box.ullage("explain", "db").out())
                    .contains("Batch hurt " + UNIT, "in all it waited", "evicted   default/victim");
            assertThat(box.ullage("replay", "day.rec", "--html", "day.html").out())
                    .contains("1 of them for memory", "PEAK-NEEDS");
            assertThat(box.directory.resolve("day.html"))
                    .content()
                    .contains("{\"totals\":{\"name\":\"" + UNIT)
                    .doesNotContain("\"kills\":[]");
        }
    }

    @Test
    void anObserverShowsTheUnitsButCannotTellWhatTheyWaitBehind() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            new SharedCpu(box).spin(box.scratch().child(UNIT));
            box.serve("--observe");

            eventually(
                    () -> assertThat(row(box, UNIT).path("cpuMillis").asLong()).isBetween(1L, 1100L));
            JsonNode row = row(box, UNIT);
            assertThat(row.get("cpuStallPermille").isNumber()).isTrue();
            assertThat(row.get("behindBatchPermille").isNull()).isTrue();
        }
    }
}
