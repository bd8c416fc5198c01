package io.ullage.core.lending;

import io.ullage.core.topology.IdSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * The SMT cores that batch keeps off. The idle class yields a CPU but not its sibling, and no quota can choose between
 * cores. Fewer CPUs can leave a job that counts them with too few threads, so a core is taken only once protected work
 * has kept it busy for a while, and batch keeps half of its CPUs.
 *
 * @param busySinceNs by core
 */
public record BusyCores(IdSet taken, Map<IdSet, Long> busySinceNs) {
    public static final BusyCores NONE = new BusyCores(IdSet.EMPTY, Map.of());

    private static final long BUSY_MILLICORES = 700;
    private static final long CALM_MILLICORES = 300;
    private static final long PATIENCE_NS = TimeUnit.SECONDS.toNanos(2);

    public BusyCores next(List<IdSet> cores, IdSet allowed, long[] protectedMillicoresByCpu, long nowNs) {
        Map<IdSet, Long> busy = new HashMap<>();
        for (IdSet core : cores) {
            long bound = busySinceNs.containsKey(core) ? CALM_MILLICORES : BUSY_MILLICORES;
            if (core.size() > 1 && loadOf(core, protectedMillicoresByCpu) >= bound && core.intersects(allowed)) {
                busy.put(core, busySinceNs.getOrDefault(core, nowNs));
            }
        }
        // The longest busy first, so that a core that is taken stays so.
        List<IdSet> due = cores.stream()
                .filter(core -> nowNs - busy.getOrDefault(core, nowNs) >= PATIENCE_NS)
                .sorted(Comparator.comparingLong(core -> busy.getOrDefault(core, nowNs) - nowNs))
                .toList();
        IdSet next = IdSet.EMPTY;
        for (IdSet core : due) {
            IdSet more = next.union(core.intersect(allowed));
            next = 2 * more.size() <= allowed.size() ? more : next;
        }
        return new BusyCores(next, busy);
    }

    static long loadOf(IdSet core, long[] millicoresByCpu) {
        return core.stream()
                .filter(cpu -> cpu < millicoresByCpu.length)
                .mapToLong(cpu -> millicoresByCpu[cpu])
                .sum();
    }

    public CpuLending.Ceiling ceiling(IdSet allowed) {
        return taken.isEmpty()
                ? CpuLending.Ceiling.NONE
                : new CpuLending.Ceiling(
                        allowed.minus(taken).size() * 1000L,
                        "protected work keeps the cores of CPUs " + taken + " busy");
    }
}
