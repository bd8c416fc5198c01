package io.ullage.cli.demo.load;

import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import java.util.function.LongUnaryOperator;
import org.HdrHistogram.Histogram;

/**
 * An open-loop client: it sends on schedule whatever the service does, and counts latency from the planned time, so a
 * delay is charged to every request that it holds up.
 */
public final class ClientLoad {
    private static final long PHASE_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long END_OF_TURN = Long.MIN_VALUE;

    private final List<SocketChannel> connections;
    private final LongConsumer onLatencyUsec;

    ClientLoad(List<SocketChannel> connections) {
        this(connections, usec -> {});
    }

    /** @param onLatencyUsec is told of each answer as it comes, on any thread */
    public ClientLoad(List<SocketChannel> connections, LongConsumer onLatencyUsec) {
        this.connections = connections;
        this.onLatencyUsec = onLatencyUsec;
    }

    public static void main(String[] args) throws IOException, InterruptedException, ExecutionException {
        var client = new ClientLoad(new ArrayList<>());
        CommandLoop.run((command, arguments) -> switch (command) {
            case "connect" -> client.connect(Path.of(arguments));
            case "follow" -> client.follow(CommandLoop.numbers(arguments));
            default ->
                client.load(
                        CommandLoop.number(arguments, 0),
                        CommandLoop.number(arguments, 1),
                        CommandLoop.number(arguments, 2),
                        CommandLoop.number(arguments, 3));
        });
    }

    public String connect(Path socket) throws IOException {
        for (int i = 0; i < ServerLoad.THREADS; i++) {
            connections.add(SocketChannel.open(UnixDomainSocketAddress.of(socket)));
        }
        return "done";
    }

    String load(long seed, long lengthNs, long calmPerSecond, long burstPerSecond)
            throws IOException, InterruptedException, ExecutionException {
        return percentiles(measure(seed, lengthNs, calmPerSecond, burstPerSecond));
    }

    /** Takes a time, and the rates a second that follow each other in it. */
    private String follow(long[] timeAndRates) throws IOException, InterruptedException, ExecutionException {
        long lengthNs = timeAndRates[0];
        return percentiles(measure(
                1, lengthNs, offsetNs -> timeAndRates[1 + (int) (offsetNs * (timeAndRates.length - 1) / lengthNs)]));
    }

    /** Returns the latencies of one turn, in microseconds. */
    public Histogram measure(long seed, long lengthNs, long calmPerSecond, long burstPerSecond)
            throws IOException, InterruptedException, ExecutionException {
        return measure(seed, lengthNs, offsetNs -> offsetNs / PHASE_NS % 2 == 0 ? calmPerSecond : burstPerSecond);
    }

    private Histogram measure(long seed, long lengthNs, LongUnaryOperator rateAt)
            throws IOException, InterruptedException, ExecutionException {
        List<Future<Histogram>> receivers = connections.stream()
                .map(connection -> CommandLoop.inBackground(() -> receiveAll(connection)))
                .toList();
        ByteBuffer message = ByteBuffer.allocateDirect(Long.BYTES);
        var random = new SplittableRandom(seed);
        long startNs = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(10);
        long offsetNs = 0;
        for (int sent = 0; offsetNs < lengthNs; sent++) {
            CommandLoop.sleepUntil(startNs + offsetNs);
            CommandLoop.send(connections.get(sent % connections.size()), message, startNs + offsetNs);
            long perSecond = rateAt.applyAsLong(offsetNs);
            offsetNs += (long) (random.nextExponential() * 1e9 / (double) perSecond);
        }
        var all = new Histogram(2);
        for (int i = 0; i < connections.size(); i++) {
            CommandLoop.send(connections.get(i), message, END_OF_TURN);
            all.add(receivers.get(i).get());
        }
        return all;
    }

    static String percentiles(Histogram all) {
        return all.getValueAtPercentile(50) + " " + all.getValueAtPercentile(99) + " " + all.getValueAtPercentile(99.9);
    }

    private Histogram receiveAll(SocketChannel connection) throws IOException {
        var latencyUsec = new Histogram(TimeUnit.HOURS.toMicros(1), 2);
        ByteBuffer message = ByteBuffer.allocateDirect(Long.BYTES);
        for (long plannedNs = CommandLoop.receive(connection, message);
                plannedNs != END_OF_TURN;
                plannedNs = CommandLoop.receive(connection, message)) {
            long usec = (System.nanoTime() - plannedNs) / 1000;
            latencyUsec.recordValue(usec);
            onLatencyUsec.accept(usec);
        }
        return latencyUsec;
    }
}
