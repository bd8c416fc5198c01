package io.ullage.harness;

import io.ullage.core.quantity.Amounts;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.host.BackendFactory;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import java.time.Duration;
import java.util.Arrays;
import java.util.UUID;

/** A real cgroup beneath the caller's own, with a bound on memory. It is removed with everything in it. */
public record ScratchCgroup(String name, Cgroup cgroup) implements AutoCloseable {
    public static final String REQUIREMENT = "needs root and writable hybrid cgroups; scripts/e2e covers v2";
    public static final long MEMORY_BYTES = 512 * Amounts.MIB;

    public static boolean isAvailable() {
        Cgroup own = CgroupMounts.read().of(Procfs.ownPid());
        return !own.isV2()
                && Arrays.stream(Controller.values())
                        .allMatch(controller -> controller == Controller.HUGETLB || own.has(controller))
                && BackendFactory.problemIn(own).isEmpty();
    }

    public static ScratchCgroup create() {
        String name = "ullage-test-" + UUID.randomUUID();
        var scratch =
                new ScratchCgroup(name, CgroupMounts.read().of(Procfs.ownPid()).resolve(name));
        CgroupFiles.of(scratch.cgroup).setMemoryLimit(scratch.child(""), MEMORY_BYTES);
        return scratch;
    }

    public Cgroup child(String path) {
        Cgroup child = cgroup.resolve(path);
        child.makeDirectories();
        CgroupFiles.of(child).initialise(child);
        return child;
    }

    /** A file of the batch tree that an agent has made here. */
    public String readBatch(Controller controller, String file) {
        return KernelFiles.read(batch().file(controller, file)).orElse("");
    }

    /** The tightest CPU quota on a process, which is {@link Long#MAX_VALUE} if there is none. */
    public static long quotaMillicoresOf(int pid) {
        Cgroup home = CgroupMounts.read().of(pid);
        CgroupFiles files = CgroupFiles.of(home);
        return Cgroup.lineage(home.directory(Controller.CPU)).stream()
                .flatMap(directory -> files.quotaMillicores(directory).stream())
                .reduce(Long.MAX_VALUE, Math::min);
    }

    public Cgroup batch() {
        return cgroup.resolve("ullage-reclaimed");
    }

    @Override
    public void close() {
        KernelFiles.walk(cgroup.directory(Controller.FREEZER))
                .forEach(directory -> KernelFiles.write(directory.resolve("freezer.state"), "THAWED"));
        Polling.until(Duration.ofSeconds(10), () -> {
            cgroup.pids().forEach(pid -> ProcessHandle.of(pid).ifPresent(ProcessHandle::destroyForcibly));
            return cgroup.pids().isEmpty();
        });
        cgroup.remove();
    }
}
