package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.harness.conformance.Conformance;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ConformanceTest {
    @Test
    void passesTheKubeletsCases() throws IOException {
        Conformance.Result result = Conformance.run(Assume.shared("kubelet-cases.json"));

        assertThat(result).isEqualTo(new Conformance.Result(60, List.of()));
    }

    @Test
    void passesTheSchedulersCases() throws IOException {
        assertThat(Conformance.run(Assume.shared("nrt-cases.json"))).isEqualTo(new Conformance.Result(25, List.of()));
    }

    @Test
    void aWrongValueAnUnknownKindAndAnUnexpectedRefusalAllFail(@TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("cases.json"), """
                {"cases": [
                  {"id": "right", "kind": "milliCpuToShares",
                   "input": {"milliCpu": 1000}, "expected": {"shares": 1024}},
                  {"id": "wrong", "kind": "milliCpuToShares",
                   "input": {"milliCpu": 1000}, "expected": {"shares": 1000}},
                  {"id": "unknown", "kind": "other", "input": {}, "expected": {}},
                  {"id": "refused", "kind": "qosReserved", "input": {"cpu": "1%"}, "expected": {}}]}
                """);

        Conformance.Result result = Conformance.run(file);

        assertThat(result.passed()).isOne();
        assertThat(result.failures())
                .map(line -> line.replaceAll("FAILED |:.*", ""))
                .containsExactly("wrong", "unknown", "refused");
    }
}
