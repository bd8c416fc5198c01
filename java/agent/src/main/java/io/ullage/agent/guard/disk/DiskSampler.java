package io.ullage.agent.guard.disk;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import io.ullage.core.lending.DiskLending;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.sampling.Field;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.Meter;
import io.ullage.linux.sampling.SampleFiles;
import io.ullage.linux.sampling.Sampler;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads what batch and the protected cgroups do on the disks. Called only on one thread. */
final class DiskSampler implements AutoCloseable {
    private static final int DESCRIPTORS = 32;
    private static final SampleFiles MACHINE_STALL = SampleFiles.row(List.of(Procfs.ROOT.resolve("pressure/io")));

    /** An average over longer than this says nothing about now. */
    private static final long STALE_NS = TimeUnit.SECONDS.toNanos(1);

    /** I/O that is served at once shows as no stall, so a neighbour that has waited is followed by its counters. */
    private static final long FOLLOW_NS = TimeUnit.SECONDS.toNanos(10);

    /** One that has no counters is taken to use every disk for this long after it has waited. */
    private static final long UNCOUNTED_NS = TimeUnit.SECONDS.toNanos(1);

    private static final class Neighbour {
        final Meter stall;
        final @Nullable OwnIo ownIo;
        Map<String, DiskRate> totals = Map.of();
        long activeNs;
        long countedNs;

        Neighbour(Meter stall, @Nullable OwnIo ownIo, long nowNs) {
            activeNs = nowNs - FOLLOW_NS;
            countedNs = nowNs - STALE_NS;
            this.stall = stall;
            this.ownIo = ownIo;
        }

        /** Returns the numbers of the disks that it has used since the last call, or none if that was long ago. */
        Set<String> readUse(Cgroup cgroup, long nowNs) {
            boolean isStale = nowNs - countedNs >= STALE_NS;
            countedNs = nowNs;
            Map<String, DiskRate> before = totals;
            totals = new BlockIo(cgroup).totals();
            boolean isOwn = ownIo != null && ownIo.explainsAll();
            return isStale || isOwn
                    ? Set.of()
                    : Set.copyOf(
                            Sets.filter(totals.keySet(), disk -> !Objects.equals(before.get(disk), totals.get(disk))));
        }
    }

    /** @param disks the numbers of those that it has used; null if the kernel does not say */
    private record Waiter(
            String name, long stallPermille, @Nullable Set<String> disks) {}

    private final CgroupMounts mounts = CgroupMounts.read();
    private final Sampler sampler = new Sampler(DESCRIPTORS);
    private final Sampler machineSampler = new Sampler(1);
    private final Meter machine = new Meter(machineSampler);
    private final Map<String, Neighbour> protectedSet = new HashMap<>();
    private Map<Cgroup, Map<String, DiskRate>> batchTotals = Map.of();
    private final Map<String, DiskRate> batchRates = new HashMap<>();
    private List<Waiter> waiters = List.of();
    private long batchReadNs;
    private long neighboursReadNs;

    /**
     * Returns whether anything on the machine has waited for I/O since the last call. It is far cheaper than the rest.
     */
    boolean anyoneHasWaited() {
        machine.watch(MACHINE_STALL);
        machineSampler.sweep(true);
        return machine.growth(Field.IO_SOME_STALL_USEC) > 0;
    }

    /** Returns whether batch may be doing more than its floor on any disk. */
    boolean readBatch(List<Cgroup> batch, long nowNs) {
        boolean isStale = nowNs - batchReadNs > STALE_NS;
        double perSecond = isStale ? 0 : 1e9 / (double) Math.max(1, nowNs - batchReadNs);
        batchReadNs = nowNs;
        Map<Cgroup, Map<String, DiskRate>> before = batchTotals;
        batchTotals =
                batch.stream().collect(Collectors.toMap(cgroup -> cgroup, cgroup -> new BlockIo(cgroup).totals()));
        batchRates.clear();
        batchTotals.forEach((cgroup, totals) -> totals.forEach((disk, total) -> {
            DiskRate earlier = before.getOrDefault(cgroup, totals).getOrDefault(disk, total);
            batchRates.merge(
                    disk,
                    new DiskRate(total.bytes() - earlier.bytes(), total.operations() - earlier.operations())
                            .times(perSecond),
                    DiskRate::plus);
        }));
        return isStale || batchRates.values().stream().anyMatch(rate -> !rate.isWithin(DiskLending.FLOOR));
    }

    void readNeighbours(Map<String, Cgroup> cgroups, long nowNs) {
        long elapsedNs = nowNs - neighboursReadNs;
        neighboursReadNs = nowNs;
        cgroups.forEach((name, cgroup) -> protectedSet.computeIfAbsent(
                name, unused -> new Neighbour(new Meter(sampler), OwnIo.in(cgroup, mounts), nowNs)));
        protectedSet.forEach((name, neighbour) -> {
            Cgroup cgroup = cgroups.get(name);
            neighbour.stall.watch(
                    cgroup == null
                            ? SampleFiles.NONE
                            : SampleFiles.row(List.of(cgroup.file(Controller.UNIFIED, "io.pressure"))));
        });
        protectedSet.keySet().retainAll(cgroups.keySet());
        sampler.sweep(true);
        waiters = new ArrayList<>();
        protectedSet.forEach((name, neighbour) -> {
            long stall = Field.perMille(neighbour.stall.growth(Field.IO_SOME_STALL_USEC), elapsedNs);
            if (stall > 0 || nowNs - neighbour.activeNs < FOLLOW_NS) {
                Set<String> used = neighbour.readUse(requireNonNull(cgroups.get(name)), nowNs);
                neighbour.activeNs = stall > 0 || !used.isEmpty() ? nowNs : neighbour.activeNs;
                if (!neighbour.totals.isEmpty()) {
                    waiters.add(new Waiter(name, Math.min(1000, stall), used));
                } else if (nowNs - neighbour.activeNs < UNCOUNTED_NS) {
                    waiters.add(new Waiter(name, Math.min(1000, stall), null));
                }
            } else if (nowNs - neighbour.countedNs >= STALE_NS / 2) {
                // Its first stall must find counters that are fresh enough to say which disk it was on.
                neighbour.readUse(requireNonNull(cgroups.get(name)), nowNs);
            }
        });
    }

    DiskLending.Reading of(Disk disk) {
        DiskRate batch = batchRates.getOrDefault(disk.number(), DiskRate.NONE);
        return waiters.stream()
                .filter(waiter -> waiter.disks() == null || waiter.disks().contains(disk.number()))
                .max(Comparator.comparingLong(Waiter::stallPermille))
                .map(worst -> new DiskLending.Reading(batch, true, worst.name(), worst.stallPermille()))
                .orElse(new DiskLending.Reading(batch, false, "", 0));
    }

    @Override
    public void close() {
        sampler.close();
        machineSampler.close();
    }
}
