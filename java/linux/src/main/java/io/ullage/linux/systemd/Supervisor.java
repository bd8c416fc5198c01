package io.ullage.linux.systemd;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.ffi.LibC;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Tells systemd of the service that this process is, as sd_notify does. Outside one it does nothing. */
public final class Supervisor {
    private static final short AF_UNIX = 1;
    private static final int SOCK_DGRAM = 2;
    private static final int MSG_DONTWAIT = 0x40;

    private Supervisor() {}

    public static void sayReady() {
        send("READY=1");
    }

    /** For the unit's watchdog. */
    public static void sayAlive() {
        send("WATCHDOG=1");
    }

    private static void send(String state) {
        String socket = System.getenv("NOTIFY_SOCKET");
        if (socket == null) {
            return;
        }
        // A name that begins with @ is in the abstract namespace.
        byte[] name = socket.replaceFirst("^@", "\0").getBytes(UTF_8);
        byte[] address = ByteBuffer.allocate(2 + name.length)
                .order(ByteOrder.nativeOrder())
                .putShort(AF_UNIX)
                .put(name)
                .array();
        byte[] message = state.getBytes(UTF_8);
        int fd = LibC.socket(AF_UNIX, SOCK_DGRAM | LibC.O_CLOEXEC, 0);
        LibC.sendto(fd, message, message.length, MSG_DONTWAIT, address, address.length);
        LibC.close(fd);
    }
}
