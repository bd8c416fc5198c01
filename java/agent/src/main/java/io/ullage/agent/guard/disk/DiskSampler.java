package io.ullage.agent.guard.disk;

import static java.util.Objects.requireNonNull;

import io.ullage.core.lending.DiskLending;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.sampling.Field;
import io.ullage.linux.cgroup.Cgroup;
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
import java.util.Optional;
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
        Map<String, DiskRate> totals = Map.of();
        long activeNs;

        Neighbour(Meter stall, long nowNs) {
            activeNs = nowNs - FOLLOW_NS;
            this.stall = stall;
        }
    }

    /** @param requests by the number of each disk that it has used; null if the kernel does not say */
    private record Waiter(
            String name,
            long stallPermille,
            long waitUsec,
            @Nullable Map<String, Long> requests) {
        boolean uses(Disk disk) {
            return requests == null || requests.containsKey(disk.number());
        }

        /** A long wait goes on after the reading in which its request was counted. */
        boolean waitsFor(Disk disk) {
            return uses(disk) || requireNonNull(requests).isEmpty();
        }
    }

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
        return isStale
                || batchRates.values().stream()
                        .anyMatch(rate -> !rate.atMost(DiskLending.FLOOR).equals(rate));
    }

    void readNeighbours(Map<String, Cgroup> cgroups, long nowNs) {
        long elapsedNs = nowNs - neighboursReadNs;
        neighboursReadNs = nowNs;
        cgroups.keySet()
                .forEach(
                        name -> protectedSet.computeIfAbsent(name, unused -> new Neighbour(new Meter(sampler), nowNs)));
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
            long waitUsec = Math.max(0, neighbour.stall.growth(Field.IO_SOME_STALL_USEC));
            long stall = Field.perMille(waitUsec, elapsedNs);
            if (stall > 0 || nowNs - neighbour.activeNs < FOLLOW_NS) {
                Map<String, DiskRate> before = neighbour.totals;
                neighbour.totals = new BlockIo(requireNonNull(cgroups.get(name))).totals();
                Map<String, Long> used = requestsBetween(before, neighbour.totals);
                neighbour.activeNs = stall > 0 || !used.isEmpty() ? nowNs : neighbour.activeNs;
                if (!neighbour.totals.isEmpty()) {
                    waiters.add(new Waiter(name, Math.min(1000, stall), waitUsec, used));
                } else if (nowNs - neighbour.activeNs < UNCOUNTED_NS) {
                    waiters.add(new Waiter(name, Math.min(1000, stall), waitUsec, null));
                }
            }
        });
    }

    /** A disk that is new to the counters has been used, but nobody knows how often in this time. */
    private static Map<String, Long> requestsBetween(Map<String, DiskRate> before, Map<String, DiskRate> after) {
        Map<String, Long> requests = new HashMap<>();
        after.forEach((disk, total) -> {
            if (!total.equals(before.get(disk))) {
                requests.put(
                        disk,
                        total.operations() - before.getOrDefault(disk, total).operations());
            }
        });
        return requests;
    }

    DiskLending.Reading of(Disk disk) {
        long waitUsec = 0;
        long requests = 0;
        boolean allAreCounted = true;
        for (Waiter waiter : waiters) {
            Map<String, Long> counted = waiter.requests();
            allAreCounted &= counted != null;
            waitUsec += waiter.waitsFor(disk) ? waiter.waitUsec() : 0;
            requests += counted == null ? 0 : counted.getOrDefault(disk.number(), 0L);
        }
        Optional<Waiter> worst = waiters.stream()
                .filter(waiter -> waiter.uses(disk))
                .max(Comparator.comparingLong(Waiter::stallPermille));
        return new DiskLending.Reading(
                batchRates.getOrDefault(disk.number(), DiskRate.NONE),
                worst.isPresent(),
                worst.map(Waiter::name).orElse(""),
                worst.map(Waiter::stallPermille).orElse(0L),
                waitUsec,
                allAreCounted ? requests : 0);
    }

    @Override
    public void close() {
        sampler.close();
        machineSampler.close();
    }
}
