package io.ullage.linux.backend.cgroup;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Release;
import io.ullage.linux.backend.Termination;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.PathBytes;
import io.ullage.linux.sampling.MemoryReader;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.systemd.UnitFailure;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Ends workloads through their cgroups, and adopted units through systemd. */
final class CgroupTermination implements Termination {
    /** Far more than any job requests. */
    private static final long FAVOURED_MILLICORES = 200_000;

    private final MemoryReader memory = new MemoryReader();
    private final CgroupManager cgroups;
    private final Function<Allocation, Cgroup> cgroupOf;

    CgroupTermination(CgroupManager cgroups, Function<Allocation, Cgroup> cgroupOf) {
        this.cgroups = cgroups;
        this.cgroupOf = cgroupOf;
    }

    @Override
    public void thaw(Allocation victim) {
        Cgroup job = cgroupOf.apply(victim);
        if (job.has(Controller.FREEZER)) {
            Path top = job.directory(Controller.FREEZER);
            KernelFiles.walk(top)
                    .forEach(directory -> KernelError.unlessGone(
                            () -> cgroups.files().setFrozen(job.resolve(PathBytes.relative(top, directory)), false)));
        }
    }

    @Override
    public void killCgroup(Allocation victim) {
        cgroupOf.apply(victim)
                .optionalFile(Controller.UNIFIED, "cgroup.kill")
                .ifPresent(file -> KernelError.unlessGone(() -> KernelFiles.write(file, 1)));
    }

    /** Another manager's cgroup may outlast its job, and so keeps its weight. A unit's does not outlast it. */
    @Override
    public void favour(Allocation victim, Collection<ProcessId> processes, boolean killed) {
        if (victim.isBatch() && (victim.pod().origin().isOwn() || isUnit(victim))) {
            Cgroup job = cgroupOf.apply(victim);
            KernelError.unlessGone(() -> {
                cgroups.files().setUsualPriority(job);
                cgroups.files().setWeight(job, FAVOURED_MILLICORES);
                // The release of the victim puts this back.
                victim.pod()
                        .origin()
                        .member()
                        .ifPresent(user -> cgroups.files().setWeight(job.resolve(".."), FAVOURED_MILLICORES));
            });
        }
    }

    @Override
    public boolean isUnit(Allocation victim) {
        return unitOf(victim).isPresent();
    }

    private Optional<String> unitOf(Allocation victim) {
        return Optional.ofNullable(victim.pod().origin().cgroup())
                .flatMap(path -> cgroups.driver().unitIn(path.substring(path.lastIndexOf('/') + 1)));
    }

    @Override
    public void stopUnit(Allocation victim, @Nullable String failure) {
        unitOf(victim).ifPresent(unit -> {
            if (failure != null) {
                UnitFailure.record(unit, cgroupOf.apply(victim).directory(Controller.CPU), failure);
            }
            cgroups.driver().stop(unit);
        });
    }

    @Override
    public Release.Usage lastUsage(Allocation allocation) {
        Cgroup job = cgroupOf.apply(allocation);
        MemoryReader.Reading last = memory.read(SampleFiles.row(cgroups.files().sampleFiles(job)));
        // Cgroup v2 has the peak from Linux 5.19.
        long peakBytes = KernelFiles.readNumber(
                        job.file(Controller.MEMORY, job.isV2() ? "memory.peak" : "memory.max_usage_in_bytes"))
                .orElse(0L);
        return new Release.Usage(
                last.cpuUsec(),
                peakBytes,
                last.account().cache(),
                last.account().shared());
    }

    /** On v2 a cgroup's count includes its children's, and on v1 it does not. */
    @Override
    public long oomKills(Allocation allocation) {
        Cgroup job = cgroupOf.apply(allocation);
        Stream<Path> files = job.isV2()
                ? Stream.of(job.file(Controller.MEMORY, "memory.events"))
                : KernelFiles.walk(job.directory(Controller.MEMORY)).stream()
                        .map(directory -> directory.resolve("memory.oom_control"));
        return files.flatMap(file -> KernelFiles.readAfter(file, "oom_kill ").stream())
                .mapToLong(Long::parseLong)
                .sum();
    }
}
