package io.ullage.harness.cluster;

import io.ullage.agent.threads.Worker;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.agrona.CloseHelper;

/** Passes connections on to an API server. While it is troubled, it holds bytes back and cuts connections. */
public final class FlakyProxy implements AutoCloseable {
    private final ServerSocket server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final Random random = new Random(1);
    private final AtomicInteger cuts = new AtomicInteger();
    private final AtomicInteger silences = new AtomicInteger();
    private final Path kubeconfig;
    private volatile boolean troubled;

    public FlakyProxy(ControlPlane plane) throws IOException {
        kubeconfig = Files.writeString(
                plane.kubeconfig.resolveSibling("flaky.conf"),
                Files.readString(plane.kubeconfig)
                        .replace(":" + plane.port + "\"", ":" + server.getLocalPort() + "\""));
        Worker.startDaemon(() -> {
            while (!server.isClosed()) {
                try {
                    Socket near = server.accept();
                    var far = new Socket(InetAddress.getLoopbackAddress(), plane.port);
                    Worker.startDaemon(() -> copy(near, far, false));
                    Worker.startDaemon(() -> copy(far, near, true));
                } catch (IOException closed) {
                    return;
                }
            }
        });
    }

    /** For a client that goes through here. */
    public Path kubeconfig() {
        return kubeconfig;
    }

    /** They stay open and carry nothing more, as when a server loses power. New ones work. */
    public void silenceOpenConnections() {
        silences.incrementAndGet();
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
        int silencesBefore = silences.get();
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
                if (silences.get() == silencesBefore) {
                    to.getOutputStream().write(bytes, 0, length);
                }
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
