package io.ullage.linux.cgroup;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.Procfs;
import java.nio.file.Files;
import java.time.Duration;
import java.util.UUID;

/** A real cgroup beneath the test's own, removed with everything in it. */
public record ScratchCgroup(String name, Cgroup cgroup) implements AutoCloseable {
    public static boolean isAvailable() {
        Cgroup own = CgroupMounts.read().of(Procfs.ownPid());
        return !own.isV2()
                && own.folders().size() == Controller.values().length
                && own.distinctFolders().stream().allMatch(Files::isWritable);
    }

    public static ScratchCgroup create() {
        assumeTrue(isAvailable(), "needs root and writable hybrid cgroups; scripts/e2e covers v2");
        String name = "ullage-test-" + UUID.randomUUID();
        Cgroup cgroup = CgroupMounts.read().of(Procfs.ownPid()).resolve(name);
        cgroup.makeFolders();
        CgroupFiles.of(cgroup).initialise(cgroup);
        return new ScratchCgroup(name, cgroup);
    }

    public Cgroup child(String path) {
        Cgroup child = cgroup.resolve(path);
        child.makeFolders();
        CgroupFiles.of(child).initialise(child);
        return child;
    }

    @Override
    public void close() {
        KernelFiles.walk(cgroup.folder(Controller.FREEZER))
                .forEach(folder -> KernelFiles.write(folder.resolve("freezer.state"), "THAWED"));
        Polling.until(Duration.ofSeconds(10), () -> {
            cgroup.pids().forEach(pid -> ProcessHandle.of(pid).ifPresent(ProcessHandle::destroyForcibly));
            return cgroup.pids().isEmpty();
        });
        cgroup.remove();
    }
}
