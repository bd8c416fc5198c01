package io.ullage.linux.systemd;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.ffi.LibC;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** One-way messages to systemd's sockets. They never wait, and are lost if nobody takes them. */
final class UnixDatagrams {
    private static final short AF_UNIX = 1;
    private static final int SOCK_DGRAM = 2;
    private static final int MSG_DONTWAIT = 0x40;

    private UnixDatagrams() {}

    /** @param socket a path, or after @ a name in the abstract namespace */
    static void send(String socket, String text) {
        byte[] name = socket.replaceFirst("^@", "\0").getBytes(UTF_8);
        byte[] address = ByteBuffer.allocate(2 + name.length)
                .order(ByteOrder.nativeOrder())
                .putShort(AF_UNIX)
                .put(name)
                .array();
        byte[] message = text.getBytes(UTF_8);
        int fd = LibC.socket(AF_UNIX, SOCK_DGRAM | LibC.O_CLOEXEC, 0);
        LibC.sendto(fd, message, message.length, MSG_DONTWAIT, address, address.length);
        LibC.close(fd);
    }
}
