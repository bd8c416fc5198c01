package io.ullage.agent.latency;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.settings.LatencyObjective;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Sends a line and waits for a line, on a connection that is kept. */
final class TcpExchange implements TimedRequests.Exchange {
    private static final long MAX_BYTES = 64 * 1024;

    private final LatencyObjective.TcpLine target;
    private final Duration timeout;
    private final byte[] request;
    private final byte[] chunk = new byte[512];
    private @Nullable Socket socket;

    TcpExchange(LatencyObjective.TcpLine target, Duration timeout) {
        this.target = target;
        this.timeout = timeout;
        request = (target.line() + "\r\n").getBytes(UTF_8);
    }

    /** A service may close a connection after each answer, or when it has been idle. That costs one more try. */
    @Override
    public void run() throws IOException {
        boolean isKept = socket != null;
        try {
            exchange();
        } catch (IOException e) {
            close();
            if (!isKept || e instanceof SocketTimeoutException) {
                throw e;
            }
            run();
        }
    }

    private void exchange() throws IOException {
        long deadlineNs = System.nanoTime() + timeout.toNanos();
        if (socket == null) {
            socket = new Socket(Proxy.NO_PROXY);
            socket.setTcpNoDelay(true);
            socket.setSoTimeout((int) timeout.toMillis());
            socket.connect(new InetSocketAddress(target.host(), target.port()), (int) timeout.toMillis());
        }
        // What is left of an earlier answer, or of a greeting, would pass for this one.
        socket.getInputStream().skipNBytes(socket.getInputStream().available());
        socket.getOutputStream().write(request);
        var answer = new BoundedInput(socket.getInputStream(), MAX_BYTES, deadlineNs);
        int length;
        do {
            length = answer.read(chunk);
            if (length < 0) {
                throw new EOFException("it closed the connection before it had sent a line");
            }
        } while (!new String(chunk, 0, length, ISO_8859_1).contains("\n"));
    }

    @Override
    public void close() throws IOException {
        Socket open = socket;
        socket = null;
        if (open != null) {
            open.close();
        }
    }
}
