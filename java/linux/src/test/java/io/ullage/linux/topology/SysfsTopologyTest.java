package io.ullage.linux.topology;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SysfsTopologyTest {
    @TempDir
    Path root;

    private JsonNode unpack(String name) throws Exception {
        Path machine = Path.of(System.getProperty("ullage.checkout"), "../shared/data/machines", name);
        assumeTrue(Files.isDirectory(machine), "the recorded machines are not in ../shared");
        assertThat(new ProcessBuilder(
                                "tar", "xzf", machine.resolve("machine.tar.gz").toString(), "-C", root.toString())
                        .start()
                        .waitFor())
                .isZero();
        return new ObjectMapper().readTree(machine.resolve("expected.json").toFile());
    }

    private static List<IdSet> sets(JsonNode lists) {
        return lists.valueStream().map(list -> IdSet.parse(list.asText())).toList();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "intel-2s-smt",
                "amd-4s-sparse-nodes",
                "arm-2s-128c",
                "power9-gpu-memory-nodes",
                "intel-offline-cpu0-node0",
                "intel-hybrid",
                "kvm-virtio",
                "itanium-17-nodes"
            })
    void readsRecordedMachines(String name) throws Exception {
        JsonNode expected = unpack(name);
        Topology topology = new SysfsTopology(root).read();
        assertThat(topology.onlineCpus())
                .hasToString(expected.get("online_cpus").asText());
        assertThat(topology.sockets()).isEqualTo(sets(expected.get("sockets")));
        assertThat(topology.cores()).isEqualTo(sets(expected.get("cores")));
        assertThat(topology.l3Groups()).isEqualTo(sets(expected.get("l3_groups")));
        assertThat(topology.cpusWithoutNumaNode())
                .hasToString(expected.get("cpus_without_numa_node").asText());
        assertThat(topology.efficiencyCpus())
                .hasToString(expected.path("efficiency_cpus").asText());
        assertThat(topology.numaNodes())
                .map(found -> Arrays.<Object>asList(found.id(), found.cpus(), found.memoryBytes()))
                .isEqualTo(expected.get("numa_nodes")
                        .valueStream()
                        .map(node -> Arrays.asList(
                                node.get("id").asInt(),
                                IdSet.parse(node.get("cpus").asText()),
                                node.get("memory_bytes").isNull()
                                        ? null
                                        : node.get("memory_bytes").asLong()))
                        .toList());
    }

    @Test
    void anEmptySpeedIsUnknown() throws Exception {
        unpack("intel-2s-smt");
        assertThat(new SysfsTopology(root).read().nics())
                .containsExactly(new Topology.Nic("enp96s0f0", 0, 1000), new Topology.Nic("enp96s0f1", 0, null));
    }

    @Test
    void minusOneIsUnknown() throws Exception {
        unpack("kvm-virtio");
        assertThat(new SysfsTopology(root).read().nics()).containsExactly(new Topology.Nic("ens3", null, null));
    }

    @Test
    void keepsTheCpusOfANodeWithoutMemory() throws IOException {
        Path node = Files.createDirectories(root.resolve("sys/devices/system/node/node3"));
        Files.writeString(
                Files.createDirectories(root.resolve("sys/devices/system/cpu")).resolve("online"), "0,24\n");
        Files.writeString(node.resolve("cpulist"), "0-31\n");
        Files.writeString(node.resolve("meminfo"), "Node 3 MemTotal:  0 kB\n");
        Topology topology = new SysfsTopology(root).read();
        assertThat(topology.numaNodes())
                .map(found -> Arrays.<Object>asList(found.id(), found.cpus(), found.memoryBytes()))
                .containsExactly(Arrays.asList(3, IdSet.of(0, 24), 0L));
        assertThat(topology.cores()).containsExactly(IdSet.of(0), IdSet.of(24));
    }

    @Test
    void skipsOfflineCpusAndTakesEachCoreAsItIs() throws IOException {
        Path cpus = root.resolve("sys/devices/system/cpu");
        Files.writeString(Files.createDirectories(cpus.resolve("cpu1")).resolve("online"), "0\n");
        for (int cpu : new int[] {0, 2, 24}) {
            Files.writeString(
                    Files.createDirectories(cpus.resolve("cpu" + cpu + "/topology"))
                            .resolve("thread_siblings_list"),
                    cpu == 2 ? "1-2\n" : "0,24\n");
        }
        assertThat(new SysfsTopology(root).read().cores()).containsExactly(IdSet.of(0, 24), IdSet.of(2));
    }
}
