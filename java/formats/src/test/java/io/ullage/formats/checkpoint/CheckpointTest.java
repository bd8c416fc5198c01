package io.ullage.formats.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ullage.core.lending.Capacity;
import io.ullage.core.node.Machine;
import io.ullage.core.node.Node;
import io.ullage.core.placement.Devices;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Device;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CheckpointTest {
    private static final String CPU = "{\"policyName\":\"static\",\"defaultCpuSet\":\"0-27\",\"checksum\":273146150}";
    private static final String DEVICE =
            "{\"Data\":{\"PodDeviceEntries\":null,\"RegisteredDevices\":{\"nvidia.com/gpu\":[\"GPU-0650a168-e770-3ea8-8ac3-8a1d419763e0\"]}},\"Checksum\":3952659280}";
    private static final Grant.Share SHARE = new Grant.Share(
            IdSet.of(2, 3),
            IdSet.of(0),
            List.of(new Grant.Lease(
                    "x.io/gpu", List.of(new Device("a", IdSet.of(0, 1)), new Device("b", IdSet.EMPTY)), "Cv8=")),
            null);
    private static final Resources AMOUNTS = Resources.parse(Map.of("cpu", "2", "memory", "1Gi", "x.io/gpu", "2"));

    private static Checkpoint parse(String text) {
        return Checkpoint.parse("f", text.getBytes(UTF_8));
    }

    private static String export(String format) {
        IdSet cpus = IdSet.below(4);
        var topology = new Topology(cpus, List.of(cpus), List.of(cpus), List.of(), IdSet.EMPTY, List.of(), List.of());
        var node = new Node(
                new Machine(
                        topology, new Capacity(cpus, 4000, 1L << 32), null, Map.of("memory", 1L << 32), 0, List.of()),
                Settings.DEFAULTS);
        List<Container> containers = Stream.of(Container.Role.INIT, Container.Role.APP)
                .map(role -> Container.of(role.label(), role, Resources.NONE, AMOUNTS))
                .toList();
        var pod = new Pod(
                "u",
                "default",
                "db",
                null,
                0,
                Duration.ZERO,
                PodResources.of(containers, Resources.NONE, Resources.NONE, Resources.NONE));
        return Checkpoint.write(
                format,
                List.of(new Allocation(pod, new Grant(Map.of("init", SHARE, "app", SHARE), List.of(), null), null)),
                node,
                Devices.NONE);
    }

    @Test
    void agreesWithTheKubeletsChecksums() {
        assertThat(Stream.of(CPU, DEVICE, "\uFEFF" + CPU.replace(",", ",\r\n  ").replace("policyName", "PolicyName"))
                        .map(CheckpointTest::parse))
                .map(file -> file.format() + " " + file.computedChecksum() + " " + file.problem())
                .containsExactly(
                        "kubelet-cpu 273146150 null", "kubelet-device 3952659280 null", "kubelet-cpu 273146150 null");
    }

    @Test
    void readsTheFirstLayoutOfTheCpuState() {
        String empty = "{\"policyName\":\"none\",\"defaultCpuSet\":\"1-3\",\"checksum\":1694838852}";
        // Its checksum is one from the kubelet's own tests.
        String held = empty.replace(
                "\"checksum\":1694838852",
                "\"entries\":{\"containerID1\":\"4-6\",\"containerID2\":\"1-3\"},\"checksum\":3680390589");

        assertThat(parse(empty).problem()).isNull();
        assertThat(parse(held).problem()).isNull();
        assertThat(parse(held.replace("4-6", "4-7")).problem()).isEqualTo("its checksum is wrong");
        assertThat(parse(empty.replace("1-3", "1-4")).problem()).isEqualTo("its checksum is wrong");
        assertThat(CheckpointImporter.of(List.of(parse(held))))
                .map(allocation -> allocation.uid() + " " + allocation.exclusiveCpus())
                .containsExactly("containerid1 4-6", "containerid2 1-3");
    }

    @Test
    void aContainersIdBecomesAUidThatCanBeImported() {
        String file =
                "{\"policyName\":\"static\",\"defaultCpuSet\":\"0\",\"entries\":{\"" + "ab".repeat(32) + "\":\"1\"}}";

        assertThat(CheckpointImporter.of(List.of(parse(file))))
                .map(Allocation::uid)
                .containsExactly("ab".repeat(16));
    }

    @Test
    void knowsADamagedFileForWhatItIs() {
        assertThat(parse(CPU.replace("0-27", "0-26")).problem()).isEqualTo("its checksum is wrong");
        assertThat(parse(CPU + "0}").problem()).isEqualTo("stray text follows its JSON");
        assertThat(parse(CPU.substring(0, 50)).problem()).startsWith("it cannot be read");
        assertThat(parse(export("ullage").replace("2-3", "1-2")).problem()).contains("line 2");
        assertThat(parse(export("ullage").substring(0, 200)).problem()).contains("line 2");
        assertThat(parse(export("kubelet-device").replace("ResourceName", "x")).problem())
                .contains("an entry lacks");
        assertThat(parse(export("kubelet-device").replace("\"b\"", "null")).problem())
                .contains("an entry lacks");
        assertThat(parse(export("kubelet-memory").replace("\"size\":", "\"size\":-"))
                        .problem())
                .contains("negative");
        assertThatThrownBy(() -> parse("{}")).hasMessageContaining("no checkpoint that Ullage knows");
    }

    @Test
    void bytesThatAreNotTextAreNamedAsSuch() {
        assertThatThrownBy(() -> Checkpoint.parse("f", new byte[] {'{', -1})).hasMessageStartingWith("f is not text");
    }

    @Test
    void anImportedCgroupCannotLeadOutOfBatchsTree() {
        assertThat(Origin.adopted("a.slice/..b").cgroup()).isEqualTo("a.slice/..b");
        for (String path : List.of("", ".", "../system.slice", "a/../..", "/system.slice")) {
            assertThatThrownBy(() -> Origin.adopted(path)).hasMessageContaining("not a cgroup below");
        }
    }

    @Test
    void anExportSurvivesAnEditor() {
        assertThat(parse("\uFEFF" + export("ullage").strip().replace("\n", "\r\n")))
                .isEqualTo(parse(export("ullage")));
    }

    @Test
    void theKubeletsThreeFilesJoinIntoOnePod() {
        List<Checkpoint> files = Stream.of("kubelet-cpu", "kubelet-memory", "kubelet-device")
                .map(format -> parse(export(format)))
                .toList();

        Allocation imported = CheckpointImporter.of(files).get(0);

        assertThat(files).allMatch(file -> file.problem() == null);
        assertThat(imported.pod().fullName()).isEqualTo("imported/u");
        assertThat(imported.pod().mainContainer().requests()).isEqualTo(AMOUNTS);
        assertThat(imported.pod().resources().request("cpu"))
                .as("the init container is not counted again")
                .isEqualTo(2000);
        assertThat(imported.grant().shares().get("app").memoryNodes()).isEqualTo(SHARE.memoryNodes());
        assertThat(imported.grant().shares().get("app").leases().get(0).devices())
                .containsExactlyInAnyOrderElementsOf(SHARE.leases().get(0).devices());
    }
}
