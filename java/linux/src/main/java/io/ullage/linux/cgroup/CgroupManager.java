package io.ullage.linux.cgroup;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.failure.Failure;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import java.time.Duration;
import java.util.List;

/** Makes, fills and removes the cgroups below one enclosure, on either version and with either driver. */
public final class CgroupManager implements AutoCloseable {
    private final Cgroup enclosure;
    private final CgroupDriver driver;
    private final CgroupFiles files;
    private final CgroupName cpusetOwner;

    /**
     * @param cpusetOwner on v1, the one cgroup that has a cpuset of its own. All below it share that one, so that a
     *     squeeze is one write however many jobs there are; the others share the enclosure's
     */
    public CgroupManager(Cgroup enclosure, CgroupDriver driver, CgroupName cpusetOwner) {
        this.enclosure = enclosure;
        this.driver = driver;
        this.cpusetOwner = cpusetOwner;
        files = CgroupFiles.of(enclosure);
    }

    public CgroupFiles files() {
        return files;
    }

    public CgroupDriver driver() {
        return driver;
    }

    public Cgroup locate(CgroupName name) {
        return at(driver.pathOf(name), name.equals(cpusetOwner));
    }

    public Cgroup locateLeaf(CgroupName name) {
        return at(driver.pathOfLeaf(name), false);
    }

    private Cgroup at(String path, boolean ownsCpuset) {
        return enclosure
                .resolve(path)
                .select(controller -> controller != Controller.CPUSET || ownsCpuset || enclosure.isV2());
    }

    /** Makes a cgroup whose parent exists. The values are left for the caller to write. */
    public Cgroup make(CgroupName name, CgroupValues values) {
        driver.announce(name, values);
        return ready(locate(name));
    }

    /** Makes a cgroup whose parent exists, or brings it up to date. */
    public void create(CgroupName name, CgroupValues values) {
        files.setValues(make(name, values), values);
    }

    /** Makes a leaf and moves a process into it. */
    public void createAround(int pid, CgroupName name, CgroupValues values) {
        driver.announceLeaf(name, values, pid);
        Cgroup leaf = ready(locateLeaf(name));
        files.setValues(leaf, values);
        leaf.attach(pid);
        if (!enclosure.isV2()) {
            (name.isWithin(cpusetOwner) ? locate(cpusetOwner) : enclosure)
                    .select(Controller.CPUSET::equals)
                    .attach(pid);
        }
    }

    /** Brings a leaf's values up to date, if it exists. */
    public void updateLeaf(CgroupName name, CgroupValues values) {
        KernelError.unlessGone(() -> files.setValues(locateLeaf(name), values));
    }

    private Cgroup ready(Cgroup cgroup) {
        cgroup.makeFolders();
        files.initialise(cgroup);
        return cgroup;
    }

    public List<CgroupName> children(CgroupName name) {
        return KernelFiles.subfolders(locate(name).folder(Controller.CPU)).stream()
                .map(folder -> name.child(driver.componentOf(String.valueOf(folder.getFileName()))))
                .toList();
    }

    /** Removes a cgroup and all below it. One that holds a process stays, so that systemd does not end the process. */
    public void destroy(CgroupName name) {
        Cgroup cgroup = locate(name);
        if (!Polling.until(Duration.ofSeconds(1), () -> !cgroup.isPopulated())) {
            throw Failure.failed(
                    "cannot remove " + cgroup.folder(Controller.CPU) + "; processes in it: " + cgroup.pids());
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
