package io.ullage.cli.demo;

import static java.util.Objects.requireNonNull;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.CgroupfsDriver;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.disk.Disks;
import io.ullage.linux.host.BackendFactory;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.topology.SysfsTopology;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The part of the machine that the demo runs in: two CPUs and, where cgroups can be made, a bound on memory. */
final class DemoCgroups implements AutoCloseable {
    private static final String SERVICE = "service";

    private final IdSet cpus;
    private final boolean useIdle;
    private final @Nullable Cgroup own;
    private final String name = "ullage-demo-" + Procfs.ownPid();
    private final List<String> handedDown = new ArrayList<>();

    /** @param location where this process may make cgroups, if it may */
    DemoCgroups(JournalEntry.CgroupLocation location, boolean useIdle) {
        this.useIdle = useIdle;
        own = location.backend() == BackendKind.PROCESS ? null : Cgroup.fromText(location.parentCgroup());
        IdSet allowed = ProcessPriorities.affinity(0);
        // On two cores if it can, or the partition would be no partition.
        List<IdSet> cores = SysfsTopology.ofThisMachine().cores().stream()
                .map(allowed::intersect)
                .filter(core -> !core.isEmpty())
                .toList();
        cpus = IdSet.of((cores.size() > 1
                        ? cores.stream().skip(cores.size() - 2).mapToInt(IdSet::first)
                        : allowed.stream().limit(2))
                .toArray());
    }

    void make(long memoryBytes) {
        if (own == null) {
            return;
        }
        if (own.isV2()) {
            V2Files.withheld(own).forEach(controller -> {
                V2Files.handDown(own, controller, true);
                handedDown.add(controller);
            });
        }
        Cgroup slice = create("");
        files().setCpus(slice, cpus);
        files().setMemoryLimit(slice, memoryBytes);
        slice.optionalFile(Controller.MEMORY, "memory.swap.max")
                .or(() -> slice.optionalFile(Controller.MEMORY, "memory.swappiness"))
                .ifPresent(file -> KernelFiles.write(file, 0));
        Stream.of(SERVICE, Arm.UNMANAGED.label(), Arm.STATIC.label(), Arm.IDLE.label())
                .forEach(this::create);
        files().setLowestPriority(child(Arm.IDLE.label()), useIdle);
    }

    IdSet cpus() {
        return cpus;
    }

    boolean hasCgroups() {
        return own != null;
    }

    /** What makes an agent put its trees in the slice. */
    String cgroupRoot() {
        if (own == null || !own.isV2()) {
            return "self/" + name;
        }
        return "/"
                + CgroupMounts.read()
                        .root()
                        .directory(Controller.UNIFIED)
                        .relativize(child("").directory(Controller.UNIFIED));
    }

    /**
     * Has the agent compete for CPUs as an installed one does: from a cgroup beside the service's and batch's. On v2 it
     * stays outside, since its memory would move into the slice too.
     */
    void placeAgent(int pid) {
        if (own != null && !own.isV2()) {
            create("agent").select(Controller.CPU::equals).attach(pid);
        }
    }

    /** Ullage does not start the service, and is not told of it. */
    void placeService(int pid) {
        place(pid, SERVICE);
    }

    /** Leaves batch of the {@code ullage} arm for the agent to place. */
    void placeBatch(int pid, Arm arm) {
        place(pid, arm == Arm.ULLAGE ? null : arm.label());
        if (arm == Arm.IDLE
                && (own == null
                        || !useIdle
                        || child(arm.label())
                                .optionalFile(Controller.CPU, "cpu.idle")
                                .isEmpty())) {
            ProcessPriorities.enterIdleClass(pid);
        }
    }

    private void place(int pid, @Nullable String cgroup) {
        if (own != null && cgroup != null) {
            child(cgroup).attach(pid);
        }
        ProcessPriorities.setAffinity(pid, cpus);
    }

    void capStaticBatch(long bytes) {
        files().setMemoryLimit(child(Arm.STATIC.label()), bytes);
    }

    void capStaticBatch(Path onDisk, DiskRate rate) {
        Disks.OF_THIS_MACHINE.behind(onDisk).forEach(disk -> new BlockIo(child(Arm.STATIC.label())).cap(disk, rate));
    }

    long serviceMemoryBytes() {
        return memoryBytesOf(SERVICE);
    }

    /** That of whichever arm is playing. */
    long batchMemoryBytes() {
        return Math.max(0, memoryBytesOf("") - serviceMemoryBytes());
    }

    long agentsCapBytes() {
        String tree = new CgroupfsDriver().pathOf(new CgroupHierarchy(BackendFactory.DEFAULT_ROOT).batch());
        return files().memoryLimit(child(tree).directory(Controller.MEMORY)).orElseThrow();
    }

    private long memoryBytesOf(String path) {
        return KernelFiles.readNumber(child(path)
                        .file(Controller.MEMORY, child("").isV2() ? "memory.current" : "memory.usage_in_bytes"))
                .orElseThrow();
    }

    /** Gives the fixed partition the lowest priority too. */
    void demoteStaticBatch() {
        files().setLowestPriority(child(Arm.STATIC.label()), useIdle);
    }

    private Cgroup create(String path) {
        Cgroup cgroup = child(path);
        cgroup.makeDirectories();
        files().initialise(cgroup);
        return cgroup;
    }

    private Cgroup child(String path) {
        return requireNonNull(own).resolve(name).resolve(path);
    }

    private CgroupFiles files() {
        return CgroupFiles.of(requireNonNull(own));
    }

    @Override
    public void close() {
        if (own != null) {
            child("").remove();
            handedDown.forEach(controller -> V2Files.handDown(own, controller, false));
        }
    }
}
