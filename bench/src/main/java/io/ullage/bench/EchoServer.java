package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ServerCalls;
import io.ullage.agent.rpc.UnixTransport;
import io.ullage.harness.Sandbox;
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

    static final MethodDescriptor<byte[], byte[]> ONCE =
            METHOD.toBuilder().setType(MethodDescriptor.MethodType.UNARY).build();

    private EchoServer() {}

    /** Starts one in a JVM with the agent's options, and returns its socket. */
    static Path startIn(Sandbox box) throws IOException {
        Path socket = box.folder.resolve("echo.sock");
        Path lib = Sandbox.INSTALLED.resolve("lib");
        box.start(box.command(
                        Path.of(System.getProperty("java.home"), "bin/java").toString(),
                        "@" + lib.resolve("access.options"),
                        "@" + lib.resolve("jvm.options"),
                        "-Djava.library.path=" + lib.resolve("native"),
                        "-Xms8m",
                        "-Xmn4m",
                        "-cp",
                        System.getProperty("java.class.path"),
                        EchoServer.class.getName(),
                        socket.toString()))
                .inputReader(UTF_8)
                .readLine();
        return socket;
    }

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
