package io.ullage.linux.systemd;

/** Notifies systemd of the service that this process is, as sd_notify does. Outside one it does nothing. */
public final class SdNotify {

    private SdNotify() {}

    public static void sayReady() {
        send("READY=1");
    }

    /** For the unit's watchdog. */
    public static void sayAlive() {
        send("WATCHDOG=1");
    }

    private static void send(String state) {
        String socket = System.getenv("NOTIFY_SOCKET");
        if (socket != null) {
            UnixDatagrams.send(socket, state);
        }
    }
}
