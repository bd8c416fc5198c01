package io.ullage.cli.demo.load;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.zip.Deflater;

/** A batch job that compresses data for a bounded time, or holds memory. */
public final class BatchLoad {
    private final List<ByteBuffer> held = new ArrayList<>();
    private final List<Future<Long>> workers = new ArrayList<>();
    private volatile long untilNs;

    private BatchLoad() {}

    public static void main(String[] args) throws IOException, InterruptedException, ExecutionException {
        var job = new BatchLoad();
        CommandLoop.run((command, arguments) -> {
            switch (command) {
                case "compress" -> job.start(CommandLoop.number(arguments, 0), CommandLoop.number(arguments, 1));
                case "hold" -> job.held.add(ByteBuffer.allocateDirect((int) CommandLoop.number(arguments, 0)));
                case "drop" -> job.drop();
                default -> job.rest();
            }
            return "done";
        });
    }

    private void start(long threads, long forNs) {
        untilNs = System.nanoTime() + forNs;
        for (int i = 0; i < threads; i++) {
            workers.add(CommandLoop.inBackground(this::compress));
        }
    }

    private void drop() {
        held.clear();
        System.gc(); // It frees the buffers, a moment later.
    }

    private void rest() throws InterruptedException, ExecutionException {
        untilNs = System.nanoTime();
        for (Future<Long> worker : workers) {
            worker.get();
        }
        workers.clear();
    }

    private long compress() {
        byte[] text = new byte[32 * 1024];
        byte[] packed = new byte[text.length];
        var random = new SplittableRandom(1);
        for (int i = 0; i < text.length; i++) {
            text[i] = (byte) ('a' + random.nextInt(16));
        }
        var deflater = new Deflater();
        long bytes = 0;
        while (System.nanoTime() - untilNs < 0) {
            deflater.reset();
            deflater.setInput(text);
            deflater.finish();
            bytes += deflater.deflate(packed);
        }
        deflater.end();
        return bytes;
    }
}
