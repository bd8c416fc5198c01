package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ullage.core.topology.Topology;
import io.ullage.linux.topology.SysfsTopology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

@Timeout(120)
class PlanIT {
    private static final String STRICT = "topologyManagerPolicy: single-numa-node\nmemoryManagerPolicy: Static\n";

    private static Path unpack(Sandbox box, String machine) throws IOException {
        return RecordedMachines.unpack(machine, Files.createDirectory(box.directory.resolve("machine")));
    }

    @ParameterizedTest
    @MethodSource("io.ullage.harness.RecordedMachines#names")
    void fillsEachRecordedMachineButForOneCpu(String machine) throws Exception {
        try (var box = Assume.sandbox("process")) {
            Topology topology = new SysfsTopology(unpack(box, machine)).read();
            box.configure(STRICT);
            Files.writeString(
                    box.directory.resolve("pods.yaml"),
                    IntStream.range(0, topology.onlineCpus().size())
                            .mapToObj(i -> PodsIT.manifest("p" + i, "limits: {cpu: 1, memory: 8Mi}"))
                            .collect(Collectors.joining()));

            Sandbox.Outcome plan = box.ullage("plan", "--root", "machine", "-f", "pods.yaml", "-o", "json");

            assertThat(plan.status()).as(plan.err()).isOne();
            List<JsonNode> containers = new ObjectMapper()
                    .readTree(plan.out())
                    .get("pods")
                    .valueStream()
                    .filter(pod -> pod.get("admitted").asBoolean())
                    .map(pod -> pod.at("/containers/0"))
                    .toList();
            assertThat(containers)
                    .map(container -> container.get("cpus").asInt())
                    .doesNotHaveDuplicates()
                    .hasSize(topology.onlineCpus().size() - 1)
                    .allMatch(topology.onlineCpus()::contains);
            for (JsonNode container : containers) {
                Topology.NumaNode node = topology.numaNodes().stream()
                        .filter(each -> container.get("mems").asText().equals("" + each.id()))
                        .findFirst()
                        .orElseThrow();
                assertThat(node.cpus()
                                .union(topology.cpusWithoutNumaNode())
                                .contains(container.get("cpus").asInt()))
                        .isTrue();
            }
        }
    }

    @Test
    void drawsTheMachineUnderAKubeletsConfiguration() throws Exception {
        try (var box = Assume.sandbox("process")) {
            unpack(box, "intel-2s-smt");
            Files.writeString(
                    box.directory.resolve("kubelet.yaml"),
                    "kind: KubeletConfiguration\nport: 10250\ncpuManagerPolicy: static\nkubeReserved: {cpu: 1500m}\n");
            Files.writeString(
                    box.directory.resolve("pods.yaml"), PodsIT.manifest("db", "limits: {cpu: 4, memory: 1Gi}"));

            Sandbox.Outcome plan =
                    box.ullage("plan", "--root", "machine", "--kubelet-config", "kubelet.yaml", "-f", "pods.yaml");

            assertThat(plan.out())
                    .contains(
                            "socket 0, node 0   0 r   1 A   2 A   3 .",
                            "16 r  17 A  18 A  19 .",
                            "A  default/db: 1-2,17-18");
        }
    }
}
