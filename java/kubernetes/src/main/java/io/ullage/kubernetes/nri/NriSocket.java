package io.ullage.kubernetes.nri;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * ttrpc calls in both directions, over NRI's multiplexer. For one thread.
 *
 * <pre>
 * multiplexer:  connection (4) | length (4) | bytes of that connection's stream
 * ttrpc:        length (4) | stream (4) | type (1) | flags (1) | envelope
 * </pre>
 */
public final class NriSocket implements AutoCloseable {
    /** On this connection the runtime calls the plugin. */
    public static final int PLUGIN = 1;

    public static final int RUNTIME = 2;

    private static final int TTRPC_HEADER = 10;
    private static final int MAX_FRAME = (4 << 20) + TTRPC_HEADER;

    /** The runtime drops a plugin that sends more at once than its buffer holds. */
    private static final int MAX_PAYLOAD = 4096;

    private static final int REQUEST = 1;
    private static final int RESPONSE = 2;

    public record Frame(int connection, int stream, boolean isRequest, ByteString envelope) {}

    private final SocketChannel channel;
    private final DataInputStream in;
    private final Map<Integer, ByteString> unread =
            new HashMap<>(Map.of(PLUGIN, ByteString.EMPTY, RUNTIME, ByteString.EMPTY));

    public NriSocket(SocketChannel channel) {
        this.channel = channel;
        in = new DataInputStream(new BufferedInputStream(Channels.newInputStream(channel)));
    }

    public Frame read() throws IOException {
        while (true) {
            for (int connection : List.of(PLUGIN, RUNTIME)) {
                Frame frame = takeFrame(connection);
                if (frame != null) {
                    return frame;
                }
            }
            int connection = in.readInt();
            byte[] payload = new byte[bounded(in.readInt())];
            in.readFully(payload);
            unread.computeIfPresent(
                    connection, (unused, earlier) -> earlier.concat(UnsafeByteOperations.unsafeWrap(payload)));
        }
    }

    private @Nullable Frame takeFrame(int connection) throws IOException {
        ByteString bytes = requireNonNull(unread.get(connection));
        if (bytes.size() < TTRPC_HEADER) {
            return null;
        }
        ByteBuffer header = bytes.substring(0, TTRPC_HEADER).asReadOnlyByteBuffer();
        int end = TTRPC_HEADER + bounded(header.getInt());
        if (bytes.size() < end) {
            return null;
        }
        unread.put(connection, bytes.substring(end));
        return new Frame(connection, header.getInt(), header.get() == REQUEST, bytes.substring(TTRPC_HEADER, end));
    }

    private static int bounded(int length) throws IOException {
        if (length < 0 || length > MAX_FRAME) {
            throw new IOException("a frame of " + Integer.toUnsignedString(length) + " bytes is not NRI's");
        }
        return length;
    }

    public void write(Frame frame) throws IOException {
        ByteBuffer whole = ByteBuffer.allocate(TTRPC_HEADER + frame.envelope().size())
                .putInt(frame.envelope().size())
                .putInt(frame.stream())
                .put((byte) (frame.isRequest() ? REQUEST : RESPONSE))
                .put((byte) 0)
                .put(frame.envelope().asReadOnlyByteBuffer());
        for (int start = 0; start < whole.capacity(); start += MAX_PAYLOAD) {
            int length = Math.min(MAX_PAYLOAD, whole.capacity() - start);
            Channels.newOutputStream(channel)
                    .write(ByteBuffer.allocate(2 * Integer.BYTES + length)
                            .putInt(frame.connection())
                            .putInt(length)
                            .put(whole.array(), start, length)
                            .array());
        }
    }

    @Override
    public void close() throws IOException {
        channel.close();
    }
}
