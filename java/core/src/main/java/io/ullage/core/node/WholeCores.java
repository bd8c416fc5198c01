package io.ullage.core.node;

import io.ullage.core.topology.IdSet;
import java.math.BigInteger;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * The whole cores among some CPUs, and the numbers of CPUs that they can make up. Cores differ in size on a hybrid
 * processor and wherever a thread is offline, so enough CPUs need not make up a smaller number.
 */
public final class WholeCores {
    private final NavigableMap<Integer, IdSet> cpusByCoreSize;

    private WholeCores(NavigableMap<Integer, IdSet> cpusByCoreSize) {
        this.cpusByCoreSize = cpusByCoreSize;
    }

    public static WholeCores among(CpuGroups groups, IdSet cpus) {
        NavigableMap<Integer, IdSet> bySize = new TreeMap<>();
        groups.cores().stream()
                .filter(cpus::containsAll)
                .forEach(core -> bySize.merge(core.size(), core, IdSet::union));
        return new WholeCores(bySize);
    }

    public IdSet cpus() {
        return IdSet.unionOf(cpusByCoreSize.values().stream());
    }

    /** The CPUs of those cores whose size is no multiple of this. */
    public IdSet cpusOfSizesNotDivisibleBy(int size) {
        return IdSet.unionOf(cpusByCoreSize.entrySet().stream()
                .filter(cores -> cores.getKey() % size != 0)
                .map(cores -> cores.getValue()));
    }

    public boolean canMake(int count) {
        return sums(cpusByCoreSize).testBit(count);
    }

    /** The greatest number that they make up, of this one and those below it. */
    public int mostUpTo(int count) {
        BigInteger sums = sums(cpusByCoreSize);
        int most = Math.min(count, sums.bitLength());
        while (!sums.testBit(most)) {
            most--;
        }
        return most;
    }

    /** A number that they can make up. Large cores go first, which keeps the small ones for odd numbers. */
    public IdSet take(int count, CpuPicker picker) {
        IdSet taken = IdSet.EMPTY;
        for (var cores : cpusByCoreSize.descendingMap().entrySet()) {
            int size = cores.getKey();
            int missing = count - taken.size();
            BigInteger ofSmaller = sums(cpusByCoreSize.headMap(size, false));
            int part = Math.min(cores.getValue().size(), missing / size * size);
            while (part > 0 && !ofSmaller.testBit(missing - part)) {
                part -= size;
            }
            taken = taken.union(picker.take(cores.getValue(), part));
        }
        return taken;
    }

    /** Bit N is set if some of the cores have N CPUs together. */
    private static BigInteger sums(NavigableMap<Integer, IdSet> cpusByCoreSize) {
        BigInteger sums = BigInteger.ONE;
        for (var cores : cpusByCoreSize.entrySet()) {
            for (int left = cores.getValue().size(); left > 0; left -= cores.getKey()) {
                sums = sums.or(sums.shiftLeft(cores.getKey()));
            }
        }
        return sums;
    }
}
