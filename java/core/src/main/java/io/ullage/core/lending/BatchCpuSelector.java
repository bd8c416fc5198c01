package io.ullage.core.lending;

import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.IdSetTable;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;

/** Chooses the CPUs of a loan. It takes back whole cores, since a service is slowed by batch on its SMT sibling too. */
public final class BatchCpuSelector {
    private final List<IdSet> cores;
    private final IdSetTable table;

    public BatchCpuSelector(List<IdSet> cores) {
        this.cores = List.copyOf(cores);
        table = new IdSetTable(cores);
    }

    /** The limits for a loan. The cores that protected work uses most are taken back first. */
    public CpuLimits limits(CpuLending.Loan loan, IdSet allowed, long[] protectedMillicoresByCpu) {
        int wanted = (int) ((loan.millicores() + 999) / 1000);
        IdSet lent = wanted >= allowed.size() ? allowed : shrink(allowed, wanted, protectedMillicoresByCpu);
        return new CpuLimits(lent, loan.millicores() < lent.size() * 1000L ? loan.millicores() : null, loan.frozen());
    }

    private IdSet shrink(IdSet allowed, int wanted, long[] protectedMillicoresByCpu) {
        int[] sizes = table.overlaps(allowed);
        // In quarters of a CPU, so that noise does not reorder the cores.
        long[] load = cores.stream()
                .mapToLong(core -> core.stream()
                                .filter(cpu -> cpu < protectedMillicoresByCpu.length)
                                .mapToLong(cpu -> protectedMillicoresByCpu[cpu])
                                .sum()
                        / 250)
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
