package io.ullage.cli.demo.load;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.MappedByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.agrona.BufferUtil;
import org.jspecify.annotations.Nullable;

/** A service with two threads. Each request hashes for a fixed amount of work, and may read pages of a mapped file. */
public final class ServerLoad {
    static final int THREADS = 2;
    private static final int PAGE = 4096;
    private static final int PAGES_PER_REQUEST = 10;
    private static final int CHUNK = 1 << 20;

    private final List<ByteBuffer> heap = new ArrayList<>();
    private final List<Future<?>> workers = new ArrayList<>();
    private @Nullable MappedByteBuffer hot;

    private ServerLoad() {}

    public static void main(String[] args) throws IOException, InterruptedException, ExecutionException {
        var server = new ServerLoad();
        CommandLoop.run((command, arguments) -> {
            switch (command) {
                case "listen" ->
                    server.listen(
                            CommandLoop.number(arguments, 0),
                            CommandLoop.number(arguments, 1),
                            Path.of(arguments.split(" ", 3)[2]));
                case "grow" -> server.grow(CommandLoop.number(arguments, 0) / CHUNK, CommandLoop.number(arguments, 1));
                case "follow" -> server.follow(CommandLoop.numbers(arguments));
                case "load" -> requireNonNull(server.hot).load();
                default -> server.reset();
            }
            return "done";
        });
    }

    private void listen(long workUsec, long hotBytes, Path socket) throws IOException {
        if (hotBytes > 0) {
            hot = mapNewFile(socket.resolveSibling("hot"), hotBytes);
        }

        ServerSocketChannel listener =
                ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(socket));
        for (int i = 0; i < THREADS; i++) {
            workers.add(CommandLoop.inBackground(() -> serve(listener.accept(), new Work(workUsec))));
        }
    }

    private Void serve(SocketChannel connection, Work work) throws IOException {
        ByteBuffer message = ByteBuffer.allocateDirect(Long.BYTES);
        var random = new SplittableRandom();
        byte[] block = new byte[64];
        MappedByteBuffer file = hot;
        while (true) {
            long request = CommandLoop.receive(connection, message);
            for (int page = 0; file != null && page < PAGES_PER_REQUEST; page++) {
                block[page] = file.get(random.nextInt(file.capacity() / PAGE) * PAGE);
            }
            work.hash(block);
            CommandLoop.send(connection, message, request);
        }
    }

    private void grow(long chunks, long overNs) {
        long startNs = System.nanoTime();
        for (long chunk = 0; chunk < chunks; chunk++) {
            CommandLoop.sleepUntil(startNs + overNs * chunk / chunks);
            heap.add(ByteBuffer.allocateDirect(CHUNK));
        }
    }

    /** Takes a time, and the sizes in MiB that the heap goes through in it. It moves evenly from each to the next. */
    private void follow(long[] timeAndSizes) {
        long startNs = System.nanoTime();
        int steps = timeAndSizes.length - 1;
        long stepNs = timeAndSizes[0] / steps;
        for (int step = 0; step < steps; step++) {
            long change = timeAndSizes[step + 1] - heap.size();
            for (long moved = 0; moved < Math.abs(change); moved++) {
                CommandLoop.sleepUntil(startNs + stepNs * step + stepNs * moved / Math.abs(change));
                if (change > 0) {
                    heap.add(ByteBuffer.allocateDirect(CHUNK));
                } else {
                    BufferUtil.free(heap.remove(heap.size() - 1));
                }
            }
        }
    }

    private void reset() {
        heap.clear();
        System.gc(); // It frees the buffers, a moment later.
        CommandLoop.sleepUntil(System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(100));
        requireNonNull(hot).load();
    }

    private static MappedByteBuffer mapNewFile(Path path, long bytes) throws IOException {
        try (var file = FileChannel.open(
                path,
                StandardOpenOption.CREATE_NEW,
                StandardOpenOption.READ,
                StandardOpenOption.WRITE,
                StandardOpenOption.DELETE_ON_CLOSE)) {
            byte[] chunk = new byte[CHUNK];
            new SplittableRandom().nextBytes(chunk);
            while (file.position() < bytes) {
                file.write(ByteBuffer.wrap(chunk));
            }
            file.force(false);
            return file.map(FileChannel.MapMode.READ_ONLY, 0, bytes).load();
        }
    }
}
