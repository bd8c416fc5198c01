package io.ullage.bench;

import static java.util.Objects.requireNonNull;

import io.ullage.bench.Target.Figure;
import io.ullage.core.sampling.SampleRing;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.IdSetTable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.runner.RunnerException;

/** The bulk kernels, the native call included, against the same job in Java. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
public class NativeOpsBench {
    private static final int DEPTH = 60;

    /** CPUs for the sets, which are their two-thread cores; series for the ring. */
    @Param({"256", "4096"})
    public int size;

    private IdSetTable table;
    private IdSet mask;
    private List<BitSet> cores;
    private BitSet maskBits;
    private int[] everyOther;
    private SampleRing ring;
    private long[][] entries;

    @Setup
    public void prepare() {
        var random = new SplittableRandom(1);
        List<IdSet> sets = IntStream.range(0, size / 2)
                .mapToObj(core -> IdSet.of(core, core + size / 2))
                .toList();
        table = new IdSetTable(sets);
        cores = sets.stream().map(set -> BitSet.valueOf(set.words())).toList();
        mask = IdSet.of(random.ints(size, 0, size).toArray());
        maskBits = BitSet.valueOf(mask.words());
        everyOther = IntStream.range(0, size / 4).map(i -> 2 * i).toArray();
        ring = new SampleRing(DEPTH, size);
        entries = new long[DEPTH][size];
        for (long[] entry : entries) {
            ring.advance();
            for (int series = 0; series < size; series++) {
                entry[series] = random.nextLong(-1, 1000);
                ring.put(series, entry[series]);
            }
        }
    }

    @Benchmark
    public int[] setsNative() {
        return table.overlaps(mask);
    }

    @Benchmark
    public int[] setsJava() {
        int[] counts = new int[cores.size()];
        var both = new BitSet(size);
        for (int i = 0; i < counts.length; i++) {
            both.clear();
            both.or(cores.get(i));
            both.and(maskBits);
            counts[i] = both.cardinality();
        }
        return counts;
    }

    @Benchmark
    public IdSet unionNative() {
        return table.union(everyOther, everyOther.length);
    }

    @Benchmark
    public BitSet unionJava() {
        var union = new BitSet(size);
        for (int core : everyOther) {
            union.or(cores.get(core));
        }
        return union;
    }

    @Benchmark
    public long ringNative() {
        ring.summarise(DEPTH);
        return ring.mean(0);
    }

    @Benchmark
    public long[] ringJava() {
        long[] summary = new long[3 * size];
        for (long[] entry : entries) {
            for (int series = 0; series < size; series++) {
                if (entry[series] >= 0) {
                    summary[series] += entry[series];
                    summary[size + series]++;
                    summary[2 * size + series] += entry[series] > 0 ? 1 : 0;
                }
            }
        }
        return summary;
    }

    static List<Figure> run(boolean quick) throws RunnerException {
        Map<String, Double> ns = Jmh.mediansNs(NativeOpsBench.class, "size", quick);
        List<Figure> figures = new ArrayList<>();
        for (String job : List.of("sets", "union", "ring")) {
            for (String size : List.of("256", "4096")) {
                double inC = requireNonNull(ns.get(job + "Native" + size));
                double inJava = requireNonNull(ns.get(job + "Java" + size));
                figures.add((job.equals("ring") ? Target.RING_OVER_JAVA : Target.SETS_OVER_BITSET)
                        .measured(inC / inJava, "%s of %s: %.1f us against %.1f", job, size, inC / 1e3, inJava / 1e3));
            }
        }
        return figures;
    }
}
