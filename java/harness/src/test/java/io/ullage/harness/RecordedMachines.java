package io.ullage.harness;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The copies of real machines' sysfs in the outside test data. */
final class RecordedMachines {
    private RecordedMachines() {}

    static List<String> names() {
        return List.of(
                "amd-4s-sparse-nodes",
                "arm-2s-128c",
                "intel-2s-smt",
                "intel-hybrid",
                "intel-offline-cpu0-node0",
                "itanium-17-nodes",
                "kvm-virtio",
                "power9-gpu-memory-nodes");
    }

    /** Returns the directory, which then stands for the machine's root. */
    static Path unpack(String name, Path directory) throws IOException {
        Path archive = Assume.shared("machines/" + name + "/machine.tar.gz");
        Tools.run("tar", "-xzf", archive.toString(), "-C", directory.toString());
        return directory;
    }
}
