package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.sun.net.httpserver.HttpServer;
import io.ullage.cli.demo.LoadProcess;
import io.ullage.cli.demo.load.ClientLoad;
import io.ullage.cli.demo.load.CommandLoop;
import io.ullage.harness.Sandbox;
import io.ullage.linux.cgroup.Cgroup;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;

/** The roles that the CPU benchmarks need beyond the demo's loads, each in a process of its own. */
public final class BenchLoad {
    private static final long MS = 1_000_000;

    private final Histogram exposed = new ConcurrentHistogram(TimeUnit.HOURS.toMicros(1), 2);
    private final ClientLoad client = new ClientLoad(new ArrayList<>(), exposed::recordValue);
    private @Nullable FileChannel locked;

    private BenchLoad() {}

    /** It ends when it is closed, or with this process. */
    static LoadProcess start(Sandbox box, @Nullable Cgroup cgroup) {
        LoadProcess load = LoadProcess.ofLoad(
                List.of(), BenchLoad.class, System.getProperty("java.class.path"), box.directory.resolve("loads.log"));
        load.answer();
        if (cgroup != null) {
            cgroup.attach(load.pid());
        }
        return load;
    }

    public static void main(String[] args) throws IOException, InterruptedException, ExecutionException {
        // The thread of the HTTP server would outlive a failure.
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            System.exit(1);
        });
        CommandLoop.run(new BenchLoad()::handle);
        System.exit(0);
    }

    private String handle(String command, String arguments)
            throws IOException, InterruptedException, ExecutionException {
        switch (command) {
            case "connect" -> client.connect(Path.of(arguments));
            case "load" -> {
                return encode(client.measure(
                        CommandLoop.number(arguments, 0),
                        CommandLoop.number(arguments, 1),
                        CommandLoop.number(arguments, 2),
                        CommandLoop.number(arguments, 3)));
            }
            case "spin" -> {
                return Long.toString(spinUntilPreempted(
                        CommandLoop.number(arguments, 0),
                        CommandLoop.number(arguments, 1),
                        CommandLoop.number(arguments, 2)));
            }
            case "expose" -> expose(Integer.parseInt(arguments));
            case "pulse" -> pulse(CommandLoop.number(arguments, 0));
            case "lock" -> {
                locked = FileChannel.open(Path.of(arguments), StandardOpenOption.WRITE);
                locked.lock();
            }
            case "finish" -> {
                work(20 * MS);
                requireNonNull(locked).close();
            }
            default -> throw new IllegalArgumentException(command);
        }
        return "done";
    }

    private static String encode(Histogram usec) {
        ByteBuffer bytes = ByteBuffer.allocate(usec.getNeededByteBufferCapacity());
        int length = usec.encodeIntoByteBuffer(bytes);
        return Base64.getEncoder().encodeToString(Arrays.copyOf(bytes.array(), length));
    }

    static Histogram decode(String answer) {
        return Histogram.decodeFromByteBuffer(
                ByteBuffer.wrap(Base64.getDecoder().decode(answer)), 0);
    }

    /** Serves the client's latencies as the histogram {@code request_seconds}. */
    private void expose(int port) throws IOException {
        HttpServer server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
        server.createContext("/", exchange -> {
            var page = new StringBuilder();
            for (long usec = 50; usec < 100_000; usec += usec / 4) {
                page.append("request_seconds_bucket{le=\"" + usec / 1e6 + "\"} "
                        + exposed.getCountBetweenValues(0, usec) + "\n");
            }
            byte[] bytes =
                    (page + "request_seconds_bucket{le=\"+Inf\"} " + exposed.getTotalCount() + "\n").getBytes(UTF_8);
            exchange.sendResponseHeaders(200, bytes.length);
            try (OutputStream body = exchange.getResponseBody()) {
                body.write(bytes);
            }
        });
        server.start();
    }

    /** Returns when its first wait of 0.5 ms for a CPU began, counting from the order's time. */
    private static long spinUntilPreempted(long orderedNs, long timeoutNs, long spinOnNs) {
        long ranNs = orderedNs;
        for (long nowNs = System.nanoTime();
                nowNs - ranNs < MS / 2 && nowNs - orderedNs < timeoutNs;
                nowNs = System.nanoTime()) {
            ranNs = nowNs;
        }
        while (System.nanoTime() - ranNs < spinOnNs) {
            Thread.onSpinWait();
        }
        return ranNs;
    }

    /** Works for 30 ms five times a second. */
    private static void pulse(long forNs) {
        long startNs = System.nanoTime();
        for (long offsetNs = 0; offsetNs < forNs; offsetNs += 200 * MS) {
            CommandLoop.sleepUntil(startNs + offsetNs);
            work(30 * MS);
        }
    }

    private static void work(long cpuNs) {
        ThreadMXBean threads = ManagementFactory.getThreadMXBean();
        long untilNs = threads.getCurrentThreadCpuTime() + cpuNs;
        while (threads.getCurrentThreadCpuTime() < untilNs) {
            // Asking for its CPU time lets the scheduler end a thread's slice early, so it seldom asks.
            long askNs = System.nanoTime() + 2 * MS;
            while (System.nanoTime() - askNs < 0) {
                Thread.onSpinWait();
            }
        }
    }
}
