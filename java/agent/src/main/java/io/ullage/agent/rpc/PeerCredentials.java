package io.ullage.agent.rpc;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import io.grpc.Attributes;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.netty.shaded.io.grpc.netty.GrpcHttp2ConnectionHandler;
import io.grpc.netty.shaded.io.grpc.netty.InternalProtocolNegotiationEvent;
import io.grpc.netty.shaded.io.grpc.netty.InternalProtocolNegotiator;
import io.grpc.netty.shaded.io.grpc.netty.InternalProtocolNegotiators;
import io.grpc.netty.shaded.io.grpc.netty.ProtocolNegotiationEvent;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandler;
import io.grpc.netty.shaded.io.netty.channel.ChannelHandlerContext;
import io.grpc.netty.shaded.io.netty.channel.ChannelInboundHandlerAdapter;
import io.grpc.netty.shaded.io.netty.channel.epoll.EpollDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.util.AsciiString;
import java.io.IOException;

/** Tells each call who made it, as the kernel knows the other end of the socket. */
final class PeerCredentials implements InternalProtocolNegotiator.ProtocolNegotiator, ServerInterceptor {
    /** The effective user id of the caller. */
    static final Context.Key<Integer> USER = Context.key("user");

    private static final Attributes.Key<Integer> PEER = Attributes.Key.create("user");
    private static final int MAX_CONNECTIONS_PER_USER = 32;

    private final InternalProtocolNegotiator.ProtocolNegotiator plain = InternalProtocolNegotiators.serverPlaintext();
    private final Multiset<Integer> connected = ConcurrentHashMultiset.create();

    @Override
    public AsciiString scheme() {
        return plain.scheme();
    }

    @Override
    public ChannelHandler newHandler(GrpcHttp2ConnectionHandler grpc) {
        return new ChannelInboundHandlerAdapter() {
            @Override
            @SuppressWarnings("FutureReturnValueIgnored") // Nothing waits for a refused connection to close.
            public void userEventTriggered(ChannelHandlerContext context, Object event) throws IOException {
                if (!(event instanceof ProtocolNegotiationEvent negotiation)) {
                    context.fireUserEventTriggered(event);
                    return;
                }
                int user = ((EpollDomainSocketChannel) context.channel())
                        .peerCredentials()
                        .uid();
                int others = connected.add(user, 1);
                context.channel().closeFuture().addListener(closed -> connected.remove(user));
                if (others >= MAX_CONNECTIONS_PER_USER) {
                    context.close();
                    return;
                }
                context.pipeline().replace(this, null, plain.newHandler(grpc));
                context.fireUserEventTriggered(InternalProtocolNegotiationEvent.withAttributes(
                        negotiation,
                        InternalProtocolNegotiationEvent.getAttributes(negotiation).toBuilder()
                                .set(PEER, user)
                                .build()));
            }
        };
    }

    @Override
    public <Q, A> ServerCall.Listener<Q> interceptCall(
            ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        return Contexts.interceptCall(
                Context.current().withValue(USER, call.getAttributes().get(PEER)), call, headers, next);
    }

    @Override
    public void close() {
        plain.close();
    }
}
