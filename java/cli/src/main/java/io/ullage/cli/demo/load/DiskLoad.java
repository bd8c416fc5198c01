package io.ullage.cli.demo.load;

import static java.util.Objects.requireNonNull;

import com.sun.nio.file.ExtendedOpenOption;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** Reads a file past the page cache: a page at a time for a service, or as fast as it can for batch. */
public final class DiskLoad {
    private static final int PAGE = 4096;
    private static final int CHUNK = 1 << 20;

    private final List<Future<Long>> streams = new ArrayList<>();

    /** A direct buffer is freed only by a collection, so new ones for each round would fill the slice. */
    private final Map<Long, ByteBuffer> buffersByThread = new HashMap<>();

    private final AtomicLong bytes = new AtomicLong();
    private @Nullable FileChannel file;
    private volatile long untilNs;

    private DiskLoad() {}

    public static void main(String[] args) throws IOException, InterruptedException, ExecutionException {
        var load = new DiskLoad();
        CommandLoop.run((command, arguments) -> switch (command) {
            case "open" -> load.open(Path.of(arguments));
            case "probe" ->
                load.probe(
                        CommandLoop.number(arguments, 0),
                        CommandLoop.number(arguments, 1),
                        CommandLoop.number(arguments, 2));
            case "stream" -> load.stream(CommandLoop.number(arguments, 0), CommandLoop.number(arguments, 1));
            case "bytes" -> Long.toString(load.bytes.getAndSet(0));
            default -> load.rest();
        });
    }

    private String open(Path path) throws IOException {
        file = FileChannel.open(path, StandardOpenOption.READ, ExtendedOpenOption.DIRECT);
        return "done";
    }

    private static ByteBuffer aligned(int size) {
        return ByteBuffer.allocateDirect(size + PAGE)
                .alignedSlice(PAGE)
                .limit(size)
                .slice();
    }

    /** Open-loop, as the other clients are: latency counts from the planned time. */
    private String probe(long seed, long lengthNs, long perSecond) throws IOException {
        FileChannel source = requireNonNull(file);
        ByteBuffer page = aligned(PAGE);
        var random = new SplittableRandom(seed);
        var latencyUsec = new Histogram(TimeUnit.HOURS.toMicros(1), 2);
        long pages = source.size() / PAGE;
        long startNs = System.nanoTime();
        for (long offsetNs = 0;
                offsetNs < lengthNs && System.nanoTime() - startNs < 2 * lengthNs;
                offsetNs += (long) (random.nextExponential() * 1e9 / (double) perSecond)) {
            CommandLoop.sleepUntil(startNs + offsetNs);
            source.read(page.clear(), random.nextLong(pages) * PAGE);
            latencyUsec.recordValue((System.nanoTime() - startNs - offsetNs) / 1000);
        }
        return ClientLoad.percentiles(latencyUsec);
    }

    private String stream(long threads, long forNs) {
        FileChannel source = requireNonNull(file);
        untilNs = System.nanoTime() + forNs;
        for (long thread = 0; thread < threads; thread++) {
            long first = thread;
            ByteBuffer buffer = buffersByThread.computeIfAbsent(thread, unused -> aligned(CHUNK));
            streams.add(CommandLoop.inBackground(() -> {
                long chunks = source.size() / CHUNK;
                long chunk = first * chunks / threads;
                while (System.nanoTime() - untilNs < 0) {
                    bytes.addAndGet(source.read(buffer.clear(), chunk++ % chunks * CHUNK));
                }
                return chunk;
            }));
        }
        return "done";
    }

    private String rest() throws InterruptedException, ExecutionException {
        untilNs = System.nanoTime();
        for (Future<Long> stream : streams) {
            stream.get();
        }
        streams.clear();
        return "done";
    }
}
