package io.ullage.cli.demo.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/**
 * A batch job that shuffles and sorts blocks of a table, and ends by itself. Its arguments are a directory, its number,
 * the table's MiB and how many blocks. After each block it notes its CPU time in a file, so that the work of an attempt
 * that is killed is known.
 */
public final class SortJob {
    private static final int KEYS_IN_A_MIB = (1 << 20) / Long.BYTES;

    private SortJob() {}

    /** Returns what a sorted table of this size sums to, with each key weighted by its place. */
    public static long checksumOf(int mib) {
        return LongStream.range(0, (long) mib * KEYS_IN_A_MIB)
                .map(key -> key * key)
                .sum();
    }

    public static void main(String[] args) throws IOException {
        int mib = Integer.parseInt(args[2]);
        try (var notes = new PrintStream(
                new FileOutputStream(
                        args[0] + "/" + args[1] + "." + ProcessHandle.current().pid()),
                true,
                UTF_8)) {
            List<LongBuffer> table = new ArrayList<>();
            long[] keys = new long[KEYS_IN_A_MIB];
            for (int block = 0; block < mib; block++) {
                for (int i = 0; i < keys.length; i++) {
                    keys[i] = (long) block * keys.length + i;
                }
                table.add(ByteBuffer.allocateDirect(1 << 20)
                        .order(ByteOrder.nativeOrder())
                        .asLongBuffer()
                        .put(keys));
                notes.println(cpuMillis());
            }
            var random = new SplittableRandom(Long.parseLong(args[1]));
            for (int round = Integer.parseInt(args[3]); round > 0; round--) {
                shuffleAndSort(table.get(random.nextInt(mib)), keys, random);
                notes.println(cpuMillis());
            }
            long checksum = checksum(table, keys);
            notes.println(cpuMillis() + " " + checksum);
        }
    }

    private static void shuffleAndSort(LongBuffer block, long[] keys, SplittableRandom random) {
        for (int i = 0; i < keys.length; i++) {
            int other = random.nextInt(i + 1);
            keys[i] = keys[other];
            keys[other] = block.get(i);
        }
        Arrays.sort(keys);
        block.put(0, keys);
    }

    private static long checksum(List<LongBuffer> table, long[] keys) {
        long sum = 0;
        long place = 0;
        for (LongBuffer block : table) {
            block.get(0, keys);
            for (long key : keys) {
                sum += key * place++;
            }
        }
        return sum;
    }

    private static long cpuMillis() {
        return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toMillis();
    }
}
