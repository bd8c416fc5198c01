package io.ullage.ffi;

/**
 * The functions of {@code probe.h} and {@code disk_probe.h} in {@code native/bpf}, where they are documented. A build
 * may lack their library, and the first call then throws a {@link LinkageError}.
 */
public final class LibProbe {
    static {
        DirectMapping.register(LibProbe.class, "ullage_probe", "ullage_probe_");
    }

    private LibProbe() {}

    public static native int attach(long[] attached);

    public static native void detach(long probe);

    public static native int mark(long probe, long cgroupId, int mark);

    public static native int read(long probe, int slot, long[] total);

    public static native int await(long probe, long thresholdNs, int timeoutMs, long[] alarm);

    public static native void wake(long probe);

    public static native int attachDisks(long[] attached);

    public static native void detachDisks(long probe);

    public static native int markDiskUser(long probe, long cgroupId, int isBatch);

    public static native int readDisk(long probe, int major, int minor, long[] total);
}
