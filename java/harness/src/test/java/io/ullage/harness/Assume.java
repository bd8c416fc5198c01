package io.ullage.harness;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.core.topology.IdSet;
import io.ullage.linux.bpf.DiskProbe;
import io.ullage.linux.bpf.RunQueueProbe;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.disk.Disks;
import io.ullage.linux.process.ProcessPriorities;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What tests need of the machine. Each that is missing makes a named skip. */
final class Assume {
    private Assume() {}

    static ScratchCgroup scratchCgroup() {
        assumeTrue(ScratchCgroup.isAvailable(), ScratchCgroup.REQUIREMENT);
        return ScratchCgroup.create();
    }

    /** @param backend {@code cgroup} or {@code process} */
    static Sandbox sandbox(String backend) throws IOException {
        return new Sandbox(backend.equals("cgroup") ? scratchCgroup() : null);
    }

    /** The disk that holds a sandbox's files. */
    static Disk throttleableDisk(Sandbox box) {
        List<Disk> disks = Disks.OF_THIS_MACHINE.behind(box.directory);
        assumeTrue(
                !disks.isEmpty() && new BlockIo(box.scratch().cgroup()).canCap(), "needs a disk that can be throttled");
        return disks.get(0);
    }

    static RunQueueProbe runQueueProbe() {
        probesCanRun();
        return RunQueueProbe.attach();
    }

    static DiskProbe diskProbe() {
        probesCanRun();
        return DiskProbe.attach();
    }

    static void probesCanRun() {
        assumeTrue(ScratchCgroup.isAvailable(), ScratchCgroup.REQUIREMENT);
        assumeTrue(
                Files.exists(Sandbox.INSTALLED.resolve("lib/native/libullage_probe.so"))
                        && Files.exists(Path.of("/sys/kernel/btf/vmlinux")),
                "needs clang, libbpf and a kernel with BTF");
    }

    static IdSet twoCpusOrMore() {
        IdSet cpus = ProcessPriorities.affinity(0);
        assumeTrue(cpus.size() > 1, "needs two CPUs");
        return cpus;
    }

    /** A file of the data that stands beside the checkout. */
    static Path shared(String name) {
        Path file = Sandbox.CHECKOUT.resolve("../shared/data").resolve(name);
        assumeTrue(Files.exists(file), "the outside test data is not in ../shared");
        return file;
    }
}
