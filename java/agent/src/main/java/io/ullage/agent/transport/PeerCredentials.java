package io.ullage.agent.transport;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.MapMaker;
import com.google.common.collect.Multiset;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.netty.shaded.io.netty.channel.ChannelFactory;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.channel.ChannelInboundHandlerAdapter;
import io.grpc.netty.shaded.io.netty.channel.ServerChannel;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollServerDomainSocketChannel;
import java.io.IOException;
import java.net.SocketAddress;
import java.util.Map;

/** Tells each call who made it, as the kernel knows the other end of the socket. A call from nobody known fails. */
public final class PeerCredentials implements ChannelFactory<ServerChannel>, ServerInterceptor {
    private static final Context.Key<Caller> CALLER = Context.key("caller");

    /** gRPC shows a call only its connection's address object. These are all equal, but weak keys go by identity. */
    private final Map<SocketAddress, Caller> callers = new MapMaker().weakKeys().makeMap();

    private final Multiset<Integer> connected = ConcurrentHashMultiset.create();

    private final int maxConnectionsPerUser;

    public PeerCredentials(int maxConnectionsPerUser) {
        this.maxConnectionsPerUser = maxConnectionsPerUser;
    }

    /** Returns who has made the call that this thread is handling. */
    public static Caller caller() {
        return requireNonNull(CALLER.get());
    }

    @Override
    public ServerChannel newChannel() {
        var listener = new EpollServerDomainSocketChannel();
        listener.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a refused connection to close.
            public void channelRead(ChannelHandlerContext context, Object accepted) throws IOException {
                context.fireChannelRead(accepted); // gRPC reads from it on this thread, so only after this returns.
                var connection = (EpollDomainSocketChannel) accepted;
                Caller caller = Caller.of(connection);
                int user = caller.user();
                int others = connected.add(user, 1);
                connection.closeFuture().addListener(closed -> connected.remove(user));
                // If Netty ever shared an address object, the newcomer would otherwise pass for its first holder.
                if (others >= maxConnectionsPerUser || callers.putIfAbsent(connection.localAddress(), caller) != null) {
                    connection.close();
                }
            }
        });
        return listener;
    }

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        Caller caller = callers.get(call.getAttributes().get(Grpc.TRANSPORT_ATTR_LOCAL_ADDR));
        if (caller == null) {
            call.close(Status.UNAUTHENTICATED.withDescription("the caller's user is unknown"), new Metadata());
            return new ServerCall.Listener<>() {};
        }
        return Contexts.interceptCall(Context.current().withValue(CALLER, caller), call, headers, next);
    }
}
