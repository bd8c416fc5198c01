package io.ullage.bench;

import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ServerCalls;
import io.ullage.agent.rpc.UnixTransport;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Path;

/** The least that a gRPC stream can do: send each message's bytes back. It ends with its standard input. */
public final class EchoServer {
    private static final MethodDescriptor.Marshaller<byte[]> BYTES = new MethodDescriptor.Marshaller<>() {
        @Override
        public InputStream stream(byte[] value) {
            return new ByteArrayInputStream(value);
        }

        @Override
        public byte[] parse(InputStream stream) {
            try {
                return stream.readAllBytes();
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    };

    static final MethodDescriptor<byte[], byte[]> METHOD = MethodDescriptor.newBuilder(BYTES, BYTES)
            .setType(MethodDescriptor.MethodType.BIDI_STREAMING)
            .setFullMethodName("Echo/Echo")
            .build();

    private EchoServer() {}

    public static void main(String[] args) throws IOException {
        try (var transport = new UnixTransport()) {
            transport
                    .server(Path.of(args[0]))
                    .addService(ServerServiceDefinition.builder("Echo")
                            .addMethod(METHOD, ServerCalls.asyncBidiStreamingCall(back -> back))
                            .build())
                    .build()
                    .start();
            System.out.println("ready");
            System.in.transferTo(OutputStream.nullOutputStream());
        }
    }
}
