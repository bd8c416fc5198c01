package io.ullage.harness;

import io.ullage.core.advice.Headroom;
import io.ullage.core.cgroup.Pools;
import io.ullage.core.counsel.Counsel;
import io.ullage.core.counsel.Round;
import io.ullage.core.eviction.Ruling;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryUse;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.scene.Cast;
import io.ullage.core.scene.Ground;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Tenant;
import io.ullage.core.scene.Use;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Colocation;
import io.ullage.core.workload.Level;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/**
 * A model node under the real policies of the advisor, eviction and the guard, on a clock of its own. Three minutes of
 * bursts, leaks, churn and faults are followed by steady load, under which all must come to rest.
 */
public final class Simulation {
    private static final int STORM_SECONDS = 180;
    private static final int SETTLING_SECONDS = 120;
    private static final int STEADY_SECONDS = 30;
    private static final int TICKS_PER_SECOND = 10;
    private static final long MEMORY_BYTES = 16_384 * Amounts.MIB;

    private static final class Work {
        final Tenant tenant;
        final long usualMillis;
        int burstSeconds;
        long bytes = 256 * Amounts.MIB;
        int secondsToLive = Integer.MAX_VALUE;

        Work(Tenant tenant, long usualMillis) {
            this.tenant = tenant;
            this.usualMillis = usualMillis;
        }
    }

    private final long seed;
    private final SplittableRandom random;
    private final Ground ground;
    private final List<Work> works = new ArrayList<>();
    private final List<Long> evictionsMs = new ArrayList<>();
    private final MemoryLending memoryLending = MemoryLending.of(MEMORY_BYTES, null);
    private Counsel counsel = new Counsel(List.of());
    private Pools inForce = Pools.NONE;
    private CpuLending.Loan cpuLoan;
    private MemoryLending.Loan memoryLoan =
            memoryLending.opening(new MemoryLending.Reading(MemoryUse.NONE, MemoryUse.NONE, 0, 0, 0), 0);
    private long nowMs;
    private long skewMs;
    private long serial;

    private Simulation(long seed) {
        this.seed = seed;
        random = new SplittableRandom(seed);
        IdSet cpus = IdSet.below(2 << random.nextInt(5));
        IdSet half = IdSet.below(cpus.size() / 2);
        ground = new Ground(
                cpus,
                cpus,
                IdSet.EMPTY,
                cpus.size() * 1000L,
                MEMORY_BYTES,
                cpus.stream().mapToObj(IdSet::of).toList(),
                new TreeMap<>(Map.of(0, half, 1, cpus.minus(half))));
        cpuLoan = new CpuLending(lendable(), 0).opening(0);
    }

    /** Returns how many were evicted. Fails, naming the seed, if an invariant does not hold. */
    public static int run(long seed) {
        var node = new Simulation(seed);
        IntStream.range(0, 6).forEach(i -> node.arrive());
        for (int second = 0; second < STORM_SECONDS; second++) {
            node.disturb();
            node.live(node.random.nextInt(20) == 0, node.random.nextInt(20) == 0);
        }
        node.works.forEach(work -> work.bytes = 256 * Amounts.MIB);
        IntStream.range(0, SETTLING_SECONDS).forEach(second -> node.live(false, false));
        Pools settled = node.inForce;
        int evictions = node.evictionsMs.size();
        for (int second = 0; second < STEADY_SECONDS; second++) {
            node.live(false, false);
            node.require(
                    node.inForce.equals(settled) && node.evictionsMs.size() == evictions,
                    "steady load changes nothing");
            node.require(
                    node.inForce.withheld().isEmpty() && node.cpuLoan.millis() >= node.ground.cpuMillis() / 2,
                    "batch recovers");
        }
        return evictions;
    }

    private void require(boolean holds, String invariant) {
        if (!holds) {
            throw new IllegalStateException(
                    "seed %d, at %d s: it is false that %s".formatted(seed, nowMs / 1000, invariant));
        }
    }

    private void arrive() {
        Level level = random.nextBoolean() ? Level.RECLAIMED : Level.SHARED;
        var wishes = new Colocation(random.nextInt(4) == 0 ? "other" : "share", random.nextInt(8) == 0, null);
        String uid = "w" + serial;
        works.add(new Work(
                new Tenant(
                        serial++,
                        uid,
                        "default/" + uid,
                        level,
                        random.nextInt(3),
                        10_000,
                        wishes,
                        random.nextLong(1000),
                        0,
                        0),
                level == Level.RECLAIMED
                        ? random.nextLong(ground.cpuMillis())
                        : random.nextLong(ground.cpuMillis() / 25)));
    }

    private void disturb() {
        Work work = works.get(random.nextInt(works.size()));
        switch (random.nextInt(40)) {
            case 0, 1, 2 -> work.burstSeconds = random.nextInt(1, 12);
            case 3, 4 -> work.bytes += random.nextLong(MEMORY_BYTES / 4);
            case 5 -> work.secondsToLive = 1;
            case 6 -> skewMs += random.nextLong(-100_000, 100_000);
            case 7 -> {
                counsel = new Counsel(List.copyOf(evictionsMs));
                inForce = Pools.NONE;
            }
            default -> {}
        }
        if (works.size() < 10) {
            arrive();
        }
    }

    private Capacity lendable() {
        IdSet left = ground.lendable().minus(inForce.withheld());
        return new Capacity(
                left.isEmpty() ? ground.lendable() : left,
                Math.max(CpuLending.FLOOR_MILLIS, left.size() * 1000L),
                MEMORY_BYTES);
    }

    private long wanted(Work work) {
        return work.burstSeconds > 0 ? 3 * ground.cpuMillis() : work.usualMillis;
    }

    private long total(boolean batch, ToLongFunction<Work> figure) {
        return works.stream()
                .filter(work -> work.tenant.isBatch() == batch)
                .mapToLong(figure)
                .sum();
    }

    private void live(boolean samplesLost, boolean writesFail) {
        works.removeIf(work -> work.secondsToLive-- <= 0);
        long wanted = total(false, this::wanted);
        long served = Math.min(wanted, ground.cpuMillis());
        guard(wanted, served, samplesLost);
        long batchWanted = total(true, this::wanted);
        long batchServed = Math.min(batchWanted, Math.min(cpuLoan.millis(), ground.cpuMillis() - served));
        List<Use> uses = new ArrayList<>();
        for (Work work : works) {
            long got = work.tenant.isBatch()
                    ? wanted(work) * batchServed / Math.max(1, batchWanted)
                    : wanted(work) * served / Math.max(1, wanted);
            uses.add(
                    samplesLost
                            ? Use.UNKNOWN
                            : new Use(got, wanted(work), got < wanted(work) ? 1000 : 0, work.bytes, 0, 0));
            work.burstSeconds--;
        }
        var node = new Scene.NodeUse(served / 2, MEMORY_BYTES / 2, MEMORY_BYTES / 4);
        var scene = new Scene(
                nowMs + skewMs,
                nowMs,
                new Cast(ground, works.stream().map(work -> work.tenant).toList()),
                uses,
                0,
                new TreeMap<>(Map.of(0, node, 1, node)),
                new Scene.Lent(cpuLoan.millis(), memoryLoan.bytes()));
        counsel.next(scene, Settings.DEFAULTS).ifPresent(round -> follow(round, samplesLost, writesFail));
    }

    private void guard(long wantedMillis, long servedMillis, boolean samplesLost) {
        var lending = new CpuLending(lendable(), 0);
        List<CpuLending.Stall> stalls =
                wantedMillis > servedMillis ? List.of(new CpuLending.Stall("services", 1000)) : List.of();
        var batch = new MemoryUse(total(true, work -> work.bytes), 0, 0, 0);
        MemoryUse all = batch.plus(new MemoryUse(total(false, work -> work.bytes), 0, 0, 0));
        long tickNs = TimeUnit.SECONDS.toNanos(1) / TICKS_PER_SECOND;
        for (int tick = 0; tick < TICKS_PER_SECOND; tick++) {
            nowMs += 1000 / TICKS_PER_SECOND;
            long nowNs = TimeUnit.MILLISECONDS.toNanos(nowMs);
            cpuLoan =
                    lending.next(cpuLoan, samplesLost ? null : new CpuLending.Reading(servedMillis, 0, stalls), nowNs);
            memoryLoan = memoryLending.next(
                    memoryLoan, samplesLost ? null : new MemoryLending.Reading(all, batch, 0, 0, tickNs), nowNs);
            require(
                    cpuLoan.millis() <= lending.capacity().cpuMillis() && memoryLoan.bytes() <= MEMORY_BYTES,
                    "loans are within the budget");
        }
        if (memoryLoan.shortageBytes() > 0) {
            works.stream().filter(work -> work.tenant.isBatch()).findFirst().ifPresent(works::remove);
        }
    }

    private void follow(Round round, boolean samplesLost, boolean writesFail) {
        Headroom headroom = round.advice().headroom();
        require(
                headroom.cpuMillis() >= 0
                        && headroom.cpuMillis() <= ground.cpuMillis()
                        && headroom.memoryBytes() >= 0
                        && headroom.memoryBytes() <= MEMORY_BYTES,
                "headroom is within capacity");
        require(
                round.advice().layout().cpusByUid().values().stream().noneMatch(IdSet::isEmpty),
                "every service has a CPU");
        inForce = writesFail ? inForce : round.advice().layout();
        Ruling.Victim victim = round.ruling().victim();
        if (victim != null) {
            require(victim.tenant().isBatch(), "nothing protected is evicted");
            require(!samplesLost, "nobody is evicted without a reading");
            evictionsMs.add(nowMs);
            works.stream()
                    .filter(work -> work.tenant.equals(victim.tenant()))
                    .forEach(work -> work.secondsToLive = random.nextInt(10));
        }
    }
}
