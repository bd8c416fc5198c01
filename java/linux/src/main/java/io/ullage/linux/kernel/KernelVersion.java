package io.ullage.linux.kernel;

import java.util.Arrays;

/** The running kernel's version, for what cannot be probed. */
public final class KernelVersion {
    private static final int[] RUNNING = Arrays.stream(
                    System.getProperty("os.version").split("\\D+", -1))
            .limit(2)
            .mapToInt(Integer::parseInt)
            .toArray();

    private KernelVersion() {}

    public static boolean isAtLeast(int major, int minor) {
        return Arrays.compare(RUNNING, new int[] {major, minor}) >= 0;
    }
}
