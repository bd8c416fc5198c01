package io.ullage.linux.backend.cgroup;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuControls;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.backend.BatchControls;
import io.ullage.linux.backend.WorkloadRecovery;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupDriver;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.CgroupSwapper;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.TreeQuota;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.undo.UndoScript;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Batch's limits, as the files at the root of its tree. */
final class CgroupControls implements BatchControls {
    private final CgroupDriver driver;
    private final CgroupFiles files;
    private final CgroupName name;
    private final Cgroup batch;
    private final boolean useIdle;
    private final Set<Cgroup> heldJobs = new LinkedHashSet<>();
    private volatile UndoScript undo = UndoScript.NONE;
    private @Nullable CpuLimits resting;

    CgroupControls(CgroupManager cgroups, CgroupName name, boolean useIdle) {
        this.name = name;
        this.useIdle = useIdle;
        driver = cgroups.driver();
        files = cgroups.files();
        batch = cgroups.locate(name);
    }

    /** On v1 a narrower cpuset would keep a runtime from giving a container its CPUs. */
    @Override
    public CpuControls cpuControls() {
        return new CpuControls(
                hasIdleClass(),
                batch.optionalFile(Controller.CPU, batch.isV2() ? "cpu.max" : "cpu.cfs_quota_us")
                        .isPresent(),
                batch.isV2(),
                true);
    }

    private boolean hasIdleClass() {
        return useIdle && batch.optionalFile(Controller.CPU, "cpu.idle").isPresent();
    }

    @Override
    public void undoThrough(UndoScript script) {
        undo = script;
    }

    @Override
    public void restAt(CpuLimits limits) {
        resting = limits;
        List<UndoScript.Step> steps = new ArrayList<>(thawing(batch));
        steps.add(
                hasIdleClass()
                        ? UndoScript.Step.write(batch.file(Controller.CPU, "cpu.idle"), 1)
                        : UndoScript.Step.write(CgroupFiles.weightFile(batch), batch.isV2() ? 1 : CpuUnits.MIN_SHARES));
        if (batch.isV2()) {
            steps.add(UndoScript.Step.write(batch.file(Controller.UNIFIED, "cpuset.cpus"), limits.cpus()));
            steps.add(UndoScript.Step.write(batch.file(Controller.UNIFIED, "memory.high"), "max"));
        }
        undo.set(UndoScript.When.DEATH, "batch's tree", steps);
    }

    private static List<UndoScript.Step> thawing(Cgroup cgroup) {
        return cgroup.optionalFile(Controller.FREEZER, cgroup.isV2() ? "cgroup.freeze" : "freezer.state").stream()
                .map(file -> UndoScript.Step.write(file, cgroup.isV2() ? "0" : "THAWED"))
                .toList();
    }

    @Override
    public synchronized void noteHeld(Cgroup job, boolean held) {
        if (held) {
            heldJobs.add(job);
        }
        heldJobs.removeIf(
                other -> (!held && other.equals(job)) || thawing(other).isEmpty());
        undo.set(
                UndoScript.When.DEATH,
                "held jobs",
                heldJobs.stream().flatMap(each -> thawing(each).stream()).toList());
    }

    @Override
    public boolean limitCpu(CpuLimits limits, CpuBoost boost) {
        // The freezer goes first, so that no failure below can keep a thaw from happening.
        boolean wrote = files.setFrozen(batch, limits.frozen() && boost == CpuBoost.NONE);
        wrote |= files.setCpus(batch, limits.cpus());
        wrote |= setWeight(Math.max(limits.weightMillicores(), boost.millicores()));
        wrote |= setQuota(limits.quotaMillicores(), boost);
        return wrote;
    }

    @Override
    public void boost(CpuBoost boost) {
        KernelError.unlessGone(() -> {
            setWeight(boost.millicores());
            setQuota(
                    files.quotaMillicores(batch.directory(Controller.CPU))
                            .filter(unused -> batch.isV2())
                            .orElse(null),
                    boost);
        });
    }

    private boolean setWeight(long millicores) {
        if (millicores == 0) {
            return files.setLowestPriority(batch, useIdle);
        }
        boolean wrote = batch.optionalFile(Controller.CPU, "cpu.idle")
                .map(file -> KernelFiles.update(file, 0))
                .orElse(false);
        wrote |= files.setWeight(batch, millicores);
        return wrote;
    }

    private boolean setQuota(@Nullable Long millicores, CpuBoost boost) {
        Long atRest = resting == null ? null : resting.quotaMillicores();
        return files.setTreeQuota(
                batch, new TreeQuota(millicores, boost.millicores(), atRest, WorkloadRecovery::isOurs), undo);
    }

    @Override
    public boolean limitMemory(MemoryLimits limits) {
        return files.setMemoryLimits(batch, limits);
    }

    @Override
    public boolean throttlesMemory() {
        return batch.isV2();
    }

    @Override
    public boolean persist(CpuLimits cpu, long memoryBytes) {
        return driver.rememberBatchLimits(
                name, useIdle, batch.isV2() ? cpu : new CpuLimits(cpu.cpus(), null, false), memoryBytes);
    }

    @Override
    public void bindTo(IdSet nodes) {
        batch.optionalFile(Controller.CPUSET, "cpuset.mems").ifPresent(file -> KernelFiles.update(file, nodes));
    }

    @Override
    public boolean canHoldJobs() {
        return true;
    }

    @Override
    public void thaw() {
        files.setFrozen(batch, false);
        CgroupSwapper.resumeAllBelow(batch);
    }
}
