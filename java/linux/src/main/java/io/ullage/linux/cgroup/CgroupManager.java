package io.ullage.linux.cgroup;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.failure.Failure;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.UntilStable;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;

/** Makes, fills and removes the cgroups below one parent cgroup, on either version and with either driver. */
public final class CgroupManager implements AutoCloseable {
    private final Cgroup parentCgroup;
    private final CgroupDriver driver;
    private final CgroupFiles files;
    private final CgroupName batch;

    /**
     * @param batch all below this cgroup share its cpuset, so that a squeeze is one write however many jobs there are
     */
    public CgroupManager(Cgroup parentCgroup, CgroupDriver driver, CgroupName batch) {
        this.parentCgroup = parentCgroup;
        this.driver = driver;
        this.batch = batch;
        files = CgroupFiles.of(parentCgroup);
    }

    public CgroupFiles files() {
        return files;
    }

    public CgroupDriver driver() {
        return driver;
    }

    public Cgroup locate(CgroupName name) {
        return at(driver.pathOf(name), name);
    }

    public Cgroup locateLeaf(CgroupName name) {
        return at(driver.pathOfLeaf(name), name);
    }

    private Cgroup at(String path, CgroupName name) {
        Cgroup cgroup = parentCgroup.resolve(path);
        return name.isWithin(batch) && !name.equals(batch)
                ? cgroup.select(controller -> !isSharedByBatch(controller))
                : cgroup;
    }

    /** On v1 a disk's cap does not reach a cgroup's children, so batch is in one cgroup for that too. */
    private static boolean isSharedByBatch(Controller controller) {
        return controller == Controller.CPUSET || controller == Controller.BLKIO;
    }

    /** Makes a cgroup whose parent exists. The values are left for the caller to write. */
    public Cgroup make(CgroupName name, CgroupValues values) {
        driver.announce(name, values);
        return ready(locate(name));
    }

    /** Makes a cgroup whose parent exists, or brings it up to date. */
    public void create(CgroupName name, CgroupValues values) {
        files.setValues(make(name, values), values);
        driver.remember(name, values);
    }

    /** Makes a leaf if need be, and moves a process into it. */
    public void createAround(int pid, CgroupName name, CgroupValues values) {
        AffinityKeeper.keepAcross(() -> List.of(pid), () -> enter(pid, name, values));
    }

    private void enter(int pid, CgroupName name, CgroupValues values) {
        driver.announceLeaf(name, values, pid);
        Cgroup leaf = ready(locateLeaf(name));
        files.setValues(leaf, values);
        leaf.attach(pid);
        if (!parentCgroup.isV2() && name.isWithin(batch)) {
            locate(batch).select(CgroupManager::isSharedByBatch).attach(pid);
        }
    }

    /** Brings a leaf up to date, if it exists. */
    public void updateLeaf(CgroupName name, CgroupValues values) {
        if (!Files.isDirectory(locateLeaf(name).directory(Controller.CPU))) {
            return;
        }
        KernelError.unlessGone(() -> {
            Cgroup leaf = parentCgroup.isV2() ? locateLeaf(name) : ready(locateLeaf(name));
            files.setValues(leaf, values);
            driver.rememberLeaf(name, values);
            gatherIntoCpuset(leaf);
        });
    }

    /** When the last CPU of a v1 cpuset goes offline, the kernel moves its processes to the parent. */
    private static void gatherIntoCpuset(Cgroup leaf) {
        if (!leaf.isV2()
                && leaf.has(Controller.CPUSET)
                && Cgroup.pidsIn(leaf.directory(Controller.CPUSET)).isEmpty()) {
            UntilStable.overAll(
                    () -> Cgroup.pidsIn(leaf.directory(Controller.CPU)),
                    pid -> KernelError.unlessGone(() -> Cgroup.attach(leaf.directory(Controller.CPUSET), pid)));
        }
    }

    private Cgroup ready(Cgroup cgroup) {
        cgroup.makeDirectories();
        files.initialise(cgroup);
        return cgroup;
    }

    /** By their names alone, so a file may be among them. */
    public List<CgroupName> children(CgroupName name) {
        return KernelFiles.list(locate(name).directory(Controller.CPU)).stream()
                .flatMap(entry -> driver.nameOf(name, entry).stream())
                .toList();
    }

    /** Removes a cgroup and all below it. One that holds a process stays, so that systemd does not end the process. */
    public void destroy(CgroupName name) {
        Cgroup cgroup = locate(name);
        if (!Polling.until(Duration.ofSeconds(1), () -> !cgroup.isPopulated())) {
            throw Failure.failed(
                    "cannot remove " + cgroup.directory(Controller.CPU) + "; processes in it: " + cgroup.pids());
        }
        driver.withdraw(name);
        cgroup.remove();
        files.forget(cgroup);
    }

    @Override
    public void close() {
        driver.close();
    }
}
