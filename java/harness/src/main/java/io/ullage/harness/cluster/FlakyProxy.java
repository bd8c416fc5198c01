package io.ullage.harness.cluster;

import io.ullage.agent.threads.Worker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.agrona.CloseHelper;

/** Passes connections on to a port of loopback. While it is troubled, it holds bytes back and cuts connections. */
public final class FlakyProxy implements AutoCloseable {
    private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final Random random = new Random(1);
    private final AtomicInteger cuts = new AtomicInteger();
    private volatile boolean troubled;

    public FlakyProxy(int target) throws IOException {
        Worker.startDaemon(() -> {
            while (!server.isClosed()) {
                try {
                    Socket near = server.accept();
                    var far = new Socket(InetAddress.getLoopbackAddress(), target);
                    Worker.startDaemon(() -> copy(near, far, false));
                    Worker.startDaemon(() -> copy(far, near, true));
                } catch (IOException closed) {
                    return;
                }
            }
        });
    }

    public int port() {
        return server.getLocalPort();
    }

    public void setTroubled(boolean isTroubled) {
        troubled = isTroubled;
    }

    public int cuts() {
        return cuts.get();
    }

    /** A reply is lost. A request is cut off from its sender, and yet arrives, late. */
    private void copy(Socket from, Socket to, boolean isReply) {
        byte[] bytes = new byte[1 << 16];
        try (from) {
            for (int length = from.getInputStream().read(bytes);
                    length > 0;
                    length = from.getInputStream().read(bytes)) {
                boolean isCut = troubled && random.nextInt(60) == 0;
                if (isCut) {
                    cuts.incrementAndGet();
                    (isReply ? to : from).close();
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(300));
                }
                to.getOutputStream().write(bytes, 0, length);
            }
            to.shutdownOutput();
        } catch (IOException cut) {
            CloseHelper.quietClose(isReply ? to : from);
        }
    }

    @Override
    public void close() throws IOException {
        server.close();
    }
}
