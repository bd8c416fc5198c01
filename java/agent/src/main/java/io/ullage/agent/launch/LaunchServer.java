package io.ullage.agent.launch;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.grpc.netty.shaded.io.netty.channel.Channel;
import io.grpc.netty.shaded.io.netty.channel.ChannelInitializer;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.handler.codec.LengthFieldBasedFrameDecoder;
import io.ullage.agent.queue.JobQueue;
import io.ullage.agent.transport.AgentSocket;
import io.ullage.agent.transport.Caller;
import io.ullage.agent.transport.SocketFile;
import io.ullage.agent.transport.UnixTransport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.GroupPrincipal;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The launchers' socket. It has a thread of its own, so that a backlog which arrives at once delays no other caller.
 */
@SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a connection to close.
public final class LaunchServer implements AutoCloseable {
    /** A connection that has yet to report can hold a frame's worth of heap. A launcher that is cut off comes again. */
    private static final int MAX_SILENT_PER_USER = 512;

    private static final long SILENCE_SECONDS = 10;

    private final UnixTransport transport = new UnixTransport("launchers");
    private final Multiset<Integer> silent = HashMultiset.create();
    private final SocketFile socket;
    private final @Nullable GroupPrincipal members;
    private final LaunchContext context;

    private volatile boolean closed;
    private Channel listener;

    /** @param members the batch group, if there is one */
    public LaunchServer(Path runDir, @Nullable GroupPrincipal members, LaunchContext context) throws IOException {
        this.members = members;
        this.context = context;

        socket = new SocketFile(AgentSocket.forLaunchersIn(runDir));
        listener = listen();
        context.conductor().jobs().post(JobQueue::open);
    }

    private Channel listen() throws IOException {
        Channel bound = transport.listen(socket.prepare(), new ChannelInitializer<EpollDomainSocketChannel>() {
            @Override
            protected void initChannel(EpollDomainSocketChannel connection) throws IOException {
                serve(connection);
            }
        });
        socket.reveal();
        if (members != null) {
            socket.shareWith(members);
        }
        return bound;
    }

    private void serve(EpollDomainSocketChannel connection) throws IOException {
        Caller caller = Caller.of(connection);
        if (silent.count(caller.user()) >= MAX_SILENT_PER_USER) {
            connection.close();
            return;
        }
        silent.add(caller.user());
        var timeout = connection.eventLoop().schedule(() -> connection.close(), SILENCE_SECONDS, TimeUnit.SECONDS);
        timeout.addListener(over -> silent.remove(caller.user()));
        Runnable endSilence = () -> timeout.cancel(false);
        connection.closeFuture().addListener(gone -> endSilence.run());
        connection
                .pipeline()
                .addLast(
                        new LengthFieldBasedFrameDecoder(
                                Integer.BYTES + Frame.MAX_REPORT_BYTES, 0, Integer.BYTES, 0, Integer.BYTES),
                        new LaunchHandler(
                                context, caller, new OrderWriter(connection, context), endSilence, () -> !closed));
    }

    /** Makes the socket again if something has removed it. The connections that there are go on. */
    public synchronized void returnIfRemoved() {
        if (!closed && !Files.exists(socket.path())) {
            try {
                listener.close().awaitUninterruptibly();
                listener = listen();
            } catch (IOException | RuntimeException e) {
                context.events().addFailure(e);
            }
        }
    }

    @Override
    public synchronized void close() throws IOException {
        closed = true;
        socket.remove();
        transport.close();
    }
}
