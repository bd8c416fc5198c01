package io.ullage.linux.bpf;

import io.ullage.core.failure.Failure;
import io.ullage.core.lending.DiskLatencies;
import io.ullage.ffi.LibProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.disk.Disks;
import java.util.Collection;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Times the reads and the synchronous writes of all that is not batch, from the disk's queue to their end. It is for
 * one thread.
 */
public final class DiskProbe implements AutoCloseable {
    private final long probe;
    private Set<Long> batchIds = Set.of();

    private DiskProbe(long probe) {
        this.probe = probe;
    }

    /** @throws Failure that says why this machine or this build cannot have the probe */
    public static DiskProbe attach() {
        return new DiskProbe(ProbeLoader.attach(LibProbe::attachDisks, "5.15"));
    }

    /** Replaces the cgroups that are batch, each with all below it. */
    public void setBatch(Collection<Cgroup> batch) {
        Set<Long> ids = batch.stream()
                .filter(cgroup -> cgroup.has(Controller.BLKIO))
                .flatMap(cgroup -> ProbeLoader.idOf(cgroup.directory(Controller.BLKIO)).stream())
                .collect(Collectors.toSet());
        batchIds.stream().filter(id -> !ids.contains(id)).forEach(id -> LibProbe.markDiskUser(probe, id, 0));
        ids.stream()
                .filter(id -> !batchIds.contains(id))
                .forEach(id -> ProbeLoader.check("mark a cgroup for the probe", LibProbe.markDiskUser(probe, id, 1)));
        batchIds = ids;
    }

    /** Since the first call for that disk, which must be one that {@link Disks#timesRequests}. */
    public DiskLatencies.Split totals(Disk disk) {
        String[] number = disk.number().split(":", -1);
        long[] counts = new long[2 * DiskLatencies.BUCKETS];
        ProbeLoader.check(
                "read the probe for " + disk.name(),
                LibProbe.readDisk(probe, Integer.parseInt(number[0]), Integer.parseInt(number[1]), counts));
        return DiskLatencies.Split.of(counts);
    }

    @Override
    public void close() {
        LibProbe.detachDisks(probe);
    }
}
