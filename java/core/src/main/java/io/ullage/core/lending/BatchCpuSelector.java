package io.ullage.core.lending;

import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.IdSetTable;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Turns a loan into limits. Where there is a quota, that does the squeezing: a job that loses CPUs can crash, or size
 * itself too small for life. Elsewhere whole cores go, since a service is slowed by batch on its SMT sibling too.
 */
public final class BatchCpuSelector {
    private final List<IdSet> cores;
    private final IdSetTable table;
    private final CpuControls controls;

    public BatchCpuSelector(List<IdSet> cores, CpuControls controls) {
        this.cores = List.copyOf(cores);
        this.controls = controls;
        table = new IdSetTable(cores);
    }

    public CpuLimits limits(CpuLending.Loan loan, IdSet allowed, BusyCores busy, long[] protectedMillicoresByCpu) {
        IdSet lent = controls.cpuset() ? allowed.minus(busy.taken()) : allowed;
        int wanted = (int) ((loan.millicores() + 999) / 1000);
        if (!controls.quota() && wanted < lent.size()) {
            lent = shrink(lent, wanted, protectedMillicoresByCpu);
        }
        return new CpuLimits(lent, loan.millicores() < lent.size() * 1000L ? loan.millicores() : null, loan.frozen());
    }

    /** The cores that protected work uses most go first. */
    private IdSet shrink(IdSet allowed, int wanted, long[] protectedMillicoresByCpu) {
        int[] sizes = table.overlaps(allowed);
        // In quarters of a CPU, so that noise does not reorder the cores.
        long[] load = cores.stream()
                .mapToLong(core -> BusyCores.loadOf(core, protectedMillicoresByCpu) / 250)
                .toArray();
        int[] order = IntStream.range(0, cores.size())
                .filter(core -> sizes[core] > 0)
                .boxed()
                .sorted(Comparator.comparingLong(core -> -load[core]))
                .mapToInt(Integer::intValue)
                .toArray();
        int left = allowed.size();
        int recalled = 0;
        while (left > wanted && recalled < order.length - 1) {
            left -= sizes[order[recalled++]];
        }
        IdSet lent = allowed.minus(table.union(order, recalled));
        // What is left over is the last core, which is split.
        return IdSet.of(lent.stream().limit(wanted).toArray());
    }
}
