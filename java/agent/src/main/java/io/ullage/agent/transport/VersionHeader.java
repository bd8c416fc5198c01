package io.ullage.agent.transport;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import java.util.Optional;
import java.util.function.Consumer;

/** The agent's version, which goes with each reply, so that a command can compare it at no cost of a call. */
public final class VersionHeader {
    private static final Metadata.Key<String> KEY = Metadata.Key.of("ullage-version", Metadata.ASCII_STRING_MARSHALLER);

    private VersionHeader() {}

    public static ServerInterceptor sender() {
        return new ServerInterceptor() {
            @Override
            public <Q, R> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, R> call, Metadata request, ServerCallHandler<Q, R> next) {
                return next.startCall(
                        new SimpleForwardingServerCall<>(call) {
                            @Override
                            public void sendHeaders(Metadata headers) {
                                headers.put(KEY, Version.describe());
                                super.sendHeaders(headers);
                            }
                        },
                        request);
            }
        };
    }

    /** @param listener is called for each reply. It gets nothing for an agent of a release that sends no version */
    public static ClientInterceptor reader(Consumer<Optional<String>> listener) {
        return new ClientInterceptor() {
            @Override
            public <Q, R> ClientCall<Q, R> interceptCall(
                    MethodDescriptor<Q, R> method, CallOptions options, Channel next) {
                return new SimpleForwardingClientCall<>(next.newCall(method, options)) {
                    @Override
                    public void start(Listener<R> replies, Metadata request) {
                        super.start(
                                new SimpleForwardingClientCallListener<>(replies) {
                                    @Override
                                    public void onHeaders(Metadata headers) {
                                        listener.accept(Optional.ofNullable(headers.get(KEY)));
                                        super.onHeaders(headers);
                                    }
                                },
                                request);
                    }
                };
            }
        };
    }
}
