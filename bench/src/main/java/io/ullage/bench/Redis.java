package io.ullage.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.ullage.harness.Sandbox;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** Debian's Redis, started outside Ullage in a cgroup of its own, and one client. It ends with the sandbox. */
final class Redis implements AutoCloseable {
    /** This is the server under another name. The package that gives it its own name also starts a service. */
    static final Path PROGRAM = Path.of("/usr/bin/redis-check-rdb");

    static final String REQUIREMENT = "needs Debian's redis-tools";
    /** With its header, a value takes 8 KiB. */
    private static final String VALUE = "v".repeat(8000);

    private static final int VALUES_PER_MIB = 128;

    private final Cgroup cgroup;
    private final Process server;
    private final SocketChannel connection;
    private final OutputStream requests;
    private final BufferedReader replies;
    private int keys;

    Redis(Sandbox box) throws IOException {
        cgroup = box.scratch().child("redis.service");
        // Its code is cached outside the cgroup first. That favours the fixed cap, under which the kernel would
        // otherwise take that code again and again, and kill nobody for minutes.
        Files.copy(PROGRAM, box.directory.resolve("redis-server"));
        box.finish("./redis-server", "--version");
        String script = "read go; exec timeout 120 ./redis-server --port 0 --unixsocket redis.sock --save ''";
        server = box.start(box.command("sh", "-c", script)
                .redirectErrorStream(true)
                .redirectOutput(box.directory.resolve("redis.log").toFile()));
        cgroup.attach((int) server.pid());
        server.getOutputStream().close();
        Path socket = box.directory.resolve("redis.sock");
        if (!Polling.until(Duration.ofSeconds(30), () -> Files.exists(socket))) {
            throw new IOException("Redis did not start: " + Files.readString(box.directory.resolve("redis.log")));
        }
        connection = SocketChannel.open(UnixDomainSocketAddress.of(socket));
        requests = Channels.newOutputStream(connection);
        replies = new BufferedReader(Channels.newReader(connection, US_ASCII));
    }

    /** Returns false if the server has been killed. */
    boolean storeOneMib() {
        var pipeline = new StringBuilder();
        for (int i = 0; i < VALUES_PER_MIB; i++) {
            pipeline.append("*3\r\n$3\r\nSET\r\n$8\r\n%08d\r\n$%d\r\n%s\r\n".formatted(keys++, VALUE.length(), VALUE));
        }
        try {
            requests.write(pipeline.toString().getBytes(US_ASCII));
            for (int i = 0; i < VALUES_PER_MIB; i++) {
                String reply = replies.readLine();
                if (!"+OK".equals(reply)) {
                    throw new IOException("Redis answered " + reply);
                }
            }
            return true;
        } catch (IOException e) {
            if (Polling.until(Duration.ofSeconds(5), () -> !server.isAlive())) {
                return false;
            }
            throw new UncheckedIOException(e);
        }
    }

    boolean isAlive() {
        return server.isAlive();
    }

    /** How long it has waited for memory, by its cgroup's PSI. */
    long stallUsec() {
        String total = KernelFiles.readAfter(cgroup.file(Controller.UNIFIED, "memory.pressure"), "some")
                .get(3);
        return Long.parseLong(total.substring("total=".length()));
    }

    long memoryBytes() {
        return KernelFiles.readNumber(cgroup.file(Controller.MEMORY, "memory.usage_in_bytes"))
                .orElseThrow();
    }

    @Override
    public void close() throws IOException {
        connection.close();
    }
}
