package io.ullage.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.MethodDescriptor;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.ServerCalls;
import io.ullage.agent.transport.Replies;
import io.ullage.agent.transport.UnixTransport;
import io.ullage.harness.RawCalls;
import io.ullage.harness.Sandbox;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Path;

/** The least that a gRPC stream can do: send each message's bytes back. It ends with its standard input. */
public final class EchoServer {
    /** Its reply is as long as the first four bytes of the request say. */
    static final String SIZED = "Echo/Sized";

    static final MethodDescriptor<byte[], byte[]> METHOD =
            RawCalls.method("Echo/Echo", MethodDescriptor.MethodType.BIDI_STREAMING);
    static final MethodDescriptor<byte[], byte[]> ONCE =
            METHOD.toBuilder().setType(MethodDescriptor.MethodType.UNARY).build();

    private EchoServer() {}

    /** Starts one in a JVM with the agent's options, and returns its socket. */
    static Path startIn(Sandbox box) throws IOException {
        Path socket = box.directory.resolve("echo.sock");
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
                            .addMethod(
                                    RawCalls.method(SIZED, MethodDescriptor.MethodType.UNARY),
                                    ServerCalls.asyncUnaryCall((request, back) -> Replies.answer(
                                            back,
                                            () -> new byte
                                                    [ByteBuffer.wrap(request).getInt()])))
                            .build())
                    .build()
                    .start();
            System.out.println("ready");
            System.in.transferTo(OutputStream.nullOutputStream());
        }
    }
}
