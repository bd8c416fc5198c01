package io.ullage.cli.demo.load;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/** Either end of a link: a sink that counts and echoes, or a sender that floods, streams or pings. */
public final class NetLoad {
    public static final int FLOOD_PORT = 7002;
    private static final int STREAM_PORT = 7001;
    private static final int ECHO_PORT = 7003;
    private static final int PINGS_PER_SECOND = 500;
    private static final long LONGEST_NS = TimeUnit.HOURS.toNanos(1);

    private final List<Closeable> open = new ArrayList<>();
    private final List<Future<?>> workers = new CopyOnWriteArrayList<>();
    private final AtomicLong streamed = new AtomicLong();
    private final AtomicLong flooded = new AtomicLong();
    private long countedNs = System.nanoTime();

    private NetLoad() {}

    public static void main(String[] args) throws IOException, InterruptedException, ExecutionException {
        var load = new NetLoad();
        CommandLoop.run((command, arguments) -> {
            String host = arguments.split(" ", -1)[0];
            return switch (command) {
                case "listen" -> load.listen();
                case "rates" -> load.rates();
                case "flood" -> load.send(host, FLOOD_PORT, CommandLoop.number(arguments, 1), Long.MAX_VALUE);
                case "stream" -> load.send(host, STREAM_PORT, 1, CommandLoop.number(arguments, 1));
                case "ping" -> ping(host, CommandLoop.number(arguments, 1), CommandLoop.number(arguments, 2));
                default -> load.rest();
            };
        });
    }

    private String listen() throws IOException {
        for (int port : new int[] {STREAM_PORT, FLOOD_PORT, ECHO_PORT}) {
            ServerSocketChannel listener = ServerSocketChannel.open().bind(new InetSocketAddress(port));
            workers.add(CommandLoop.inBackground(() -> {
                while (true) {
                    SocketChannel connection = listener.accept().setOption(StandardSocketOptions.TCP_NODELAY, true);
                    workers.add(CommandLoop.inBackground(() -> drain(connection, port)));
                }
            }));
        }
        return "done";
    }

    private Void drain(SocketChannel connection, int port) throws IOException {
        try (connection) {
            ByteBuffer buffer = ByteBuffer.allocateDirect(64 * 1024);
            while (connection.read(buffer.clear()) >= 0) {
                if (port == ECHO_PORT) {
                    connection.write(buffer.flip());
                } else {
                    (port == STREAM_PORT ? streamed : flooded).addAndGet(buffer.position());
                }
            }
            return null;
        }
    }

    /** In Mbps, since the last time. */
    private String rates() {
        double usec = (System.nanoTime() - countedNs) / 1e3;
        countedNs = System.nanoTime();
        return streamed.getAndSet(0) * 8 / usec + " " + flooded.getAndSet(0) * 8 / usec;
    }

    private String send(String host, int port, long flows, long mbps) throws IOException {
        for (int flow = 0; flow < flows; flow++) {
            // With no lingering, what is still queued when it rests is dropped, and stays out of the next turn.
            SocketChannel connection = SocketChannel.open(new InetSocketAddress(host, port))
                    .setOption(StandardSocketOptions.SO_LINGER, 0)
                    .setOption(StandardSocketOptions.TCP_NODELAY, true);
            open.add(connection);
            workers.add(CommandLoop.inBackground(() -> pour(connection, mbps)));
        }
        return "done";
    }

    private static Void pour(SocketChannel connection, long mbps) throws IOException {
        ByteBuffer chunk = ByteBuffer.allocateDirect(mbps == Long.MAX_VALUE ? 64 * 1024 : 5792);
        long startNs = System.nanoTime();
        for (long bits = 0; System.nanoTime() - startNs < LONGEST_NS; bits += 8L * connection.write(chunk.clear())) {
            CommandLoop.sleepUntil(startNs + bits * 1000 / mbps);
        }
        return null;
    }

    private static String ping(String host, long seed, long lengthNs)
            throws IOException, InterruptedException, ExecutionException {
        try (SocketChannel connection = SocketChannel.open(new InetSocketAddress(host, ECHO_PORT))
                .setOption(StandardSocketOptions.TCP_NODELAY, true)) {
            return new ClientLoad(List.of(connection)).load(seed, lengthNs, PINGS_PER_SECOND, PINGS_PER_SECOND);
        }
    }

    private String rest() throws IOException {
        for (Closeable connection : open) {
            connection.close();
        }
        open.clear();
        workers.clear();
        return "done";
    }
}
