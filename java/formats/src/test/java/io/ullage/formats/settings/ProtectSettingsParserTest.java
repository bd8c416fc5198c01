package io.ullage.formats.settings;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.settings.LatencyObjective;
import io.ullage.core.settings.Settings;
import java.io.ByteArrayInputStream;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProtectSettingsParserTest {
    private static Settings.GuardSettings parse(String entry) {
        return SettingsFile.parse(
                        "c.yaml", new ByteArrayInputStream(("protect: {db: {" + entry + "}}").getBytes(UTF_8)))
                .guard();
    }

    @Test
    void aUnitHasAFloorAnObjectiveOrBoth() {
        String latency = "latency: {bound: 2ms, tcp: '[::1]:6379', send: PING}";

        assertThat(parse("memory: 1Mi").objectives()).isEmpty();
        assertThat(parse(latency).memoryFloors()).isEmpty();
        assertThat(parse("memory: 1Mi, " + latency).memoryFloors()).containsEntry("db.service", 1L << 20);
        assertThat(parse(latency).objectives().get("db.service"))
                .isEqualTo(new LatencyObjective(
                        Duration.ofMillis(2),
                        99,
                        Duration.ofSeconds(5),
                        50,
                        new LatencyObjective.TcpLine("[::1]", 6379, "PING", Duration.ofMillis(50))));
    }

    @Test
    void aHistogramIsNamedAsInPromql() {
        LatencyObjective objective = parse(
                        "latency: {bound: 1s, percentile: p99.9, prometheus: 'http://db/metrics', histogram: 'took_bucket{a=\"b\"}'}")
                .objectives()
                .get("db.service");

        assertThat(objective.percentileLabel()).isEqualTo("p99.9");
        assertThat(objective.source())
                .isEqualTo(new LatencyObjective.PrometheusHistogram("http://db/metrics", "took", Map.of("a", "b")));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            http: 'http://db/'                                          | bound: it is missing
            bound: 1s                                                   | add prometheus, http or tcp
            bound: 1s, http: 'http://db/', tcp: 'db:1', send: a         | give only one of
            bound: 1s, tcp: 'db:1'                                      | send: it is missing
            bound: 1s, tcp: db, send: a                                 | give HOST:PORT
            bound: 1s, tcp: 'db:70000', send: a                         | give HOST:PORT
            bound: 1s, http: 'db:80/ping'                               | not a URL
            bound: 1s, http: 'http://me:secret@db/'                     | with no password
            bound: 1s, http: 'http://db/', send: a                      | it goes only with tcp
            bound: 1s, http: 'http://db/', percentile: 0.99             | give it in percent
            bound: 1s, http: 'http://db/', interval: 6s                 | longer than the window
            bound: 1s, http: 'http://db/', batchFloor: 1m               | give at least 50m
            bound: 1s, http: 'http://db/', windw: 1s                    | no such setting
            bound: 1s, prometheus: 'http://db/'                         | histogram: it is missing
            bound: 1s, prometheus: 'http://db/', histogram: 'a{b=~"c"}' | any exact labels
            """)
    void anErrorSaysWhatWouldDo(String latency, String message) {
        assertThatThrownBy(() -> parse("latency: {" + latency + "}"))
                .hasMessageStartingWith("c.yaml:1: protect.db.latency")
                .hasMessageContaining(message);
    }
}
