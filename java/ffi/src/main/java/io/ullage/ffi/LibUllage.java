package io.ullage.ffi;

/** The functions of {@code native/include/ullage.h}, where they are documented. Addresses are plain longs. */
public final class LibUllage {
    static {
        DirectMapping.register(LibUllage.class, "ullage", "ullage_");
    }

    private LibUllage() {}

    public static native int sweep(long sweep);

    public static native void closeFile(long file);

    public static native void ringSummarise(
            long ring, int depth, int series, int head, int length, long thresholds, long out);

    public static native void setsOverlap(long sets, int count, int words, long mask, long counts);

    public static native void setsUnion(long sets, int words, long chosen, int count, long out);

    public static native String instructions();

    public static native int signal(int pid, long startTicks, int signalNumber, int reap);

    public static native int freeSpace(byte[] path, long[] out);

    public static native int writtenFiles(int pid, long[] out, int capacity);

    public static native long cpuTime(int pid);

    public static native int ioPriority(int tid);

    public static native int setIoPriority(int tid, int priority);

    public static native int setBatchPolicy(int tid, long sliceNs);
}
