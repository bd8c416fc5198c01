package io.ullage.linux.systemd;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.CpuLimits;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupDriver;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.systemd.SystemdManager.Property;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.LongFunction;

/**
 * Gets slices and scopes from systemd, and keeps it informed of their values, so that a daemon-reload undoes nothing.
 */
public final class SystemdDriver implements CgroupDriver {
    /** CPUWeight=idle, from systemd 252. */
    private static final long IDLE_WEIGHT = 0;

    private final Systemd systemd = new Systemd();
    private final Cgroup root;
    private boolean knowsIdleWeight = true;

    public SystemdDriver(Cgroup root) {
        this.root = root;
    }

    @Override
    public String pathOf(CgroupName name) {
        return name.components().size() == 1 ? slice(name) : pathOf(name.parent()) + "/" + slice(name);
    }

    @Override
    public String pathOfLeaf(CgroupName name) {
        return pathOf(name.parent()) + "/" + scope(name);
    }

    @Override
    public String componentOf(String folderName) {
        return folderName
                .substring(folderName.lastIndexOf('-') + 1)
                .replaceFirst("\\.(slice|scope)$", "")
                .replace('_', '-');
    }

    @Override
    public void announce(CgroupName name, CgroupValues values) {
        if (!exists(pathOf(name))) {
            systemd.start(slice(name), properties(values));
            Systemd.awaitJob(slice(name), () -> exists(pathOf(name)));
        }
    }

    @Override
    public void announceLeaf(CgroupName name, CgroupValues values, int pid) {
        if (exists(pathOfLeaf(name))) {
            return;
        }
        List<Property> properties = new ArrayList<>(properties(values));
        properties.addAll(Systemd.scopeAround(pid));
        properties.add(Systemd.property("Slice", slice(name.parent())));
        systemd.start(scope(name), properties);
        Path folder = root.resolve(pathOfLeaf(name)).folder(Controller.CPU);
        Systemd.awaitJob(
                scope(name),
                () -> Cgroup.pidsIn(folder).contains(pid)
                        || ProcessStat.ofLiving(pid).isEmpty());
    }

    @Override
    public synchronized boolean rememberBatchLimits(CgroupName name, boolean idle, CpuLimits cpu, long memoryBytes) {
        Long quota = cpu.quotaMillis();
        LongFunction<List<Property>> properties = weight -> List.of(
                Systemd.amount("CPUWeight", weight),
                Systemd.amount("IOWeight", 1L),
                Systemd.amount("CPUQuotaPerSecUSec", quota == null ? null : quota * 1000),
                Systemd.amount("MemoryMax", CgroupFiles.wholePages(memoryBytes)),
                Systemd.property(
                        "AllowedCPUs", BitSet.valueOf(cpu.cpus().words()).toByteArray()));
        boolean asksForIdle = idle && knowsIdleWeight;
        try {
            systemd.set(slice(name), properties.apply(asksForIdle ? IDLE_WEIGHT : 1));
        } catch (Failure e) {
            if (!asksForIdle || !Failure.describe(e).contains("CPUWeight")) {
                throw e;
            }
            // An older systemd does not know cpu.idle, and so leaves alone what is written there directly.
            knowsIdleWeight = false;
            systemd.set(slice(name), properties.apply(1));
        }
        return true;
    }

    @Override
    public void withdraw(CgroupName name) {
        systemd.stop(slice(name));
    }

    private static List<Property> properties(CgroupValues values) {
        Long quota = values.cpuQuotaUsec();
        return List.of(
                Systemd.property("Description", "Ullage workloads"),
                Systemd.property("MemoryAccounting", true),
                Systemd.amount("CPUWeight", values.cpuWeight()),
                Systemd.amount(
                        "CPUQuotaPerSecUSec", quota == null ? null : quota * (1_000_000 / CgroupValues.PERIOD_USEC)),
                Systemd.amount("MemoryMax", values.memoryLimitBytes()));
    }

    private boolean exists(String path) {
        return Files.isDirectory(root.resolve(path).folder(Controller.CPU));
    }

    private static String slice(CgroupName name) {
        return name.unitStem() + ".slice";
    }

    private static String scope(CgroupName name) {
        return name.unitStem() + ".scope";
    }

    @Override
    public void close() {
        systemd.close();
    }
}
