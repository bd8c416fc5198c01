package io.ullage.cli.output;

import io.ullage.core.workload.WorkloadNames;
import io.ullage.ffi.LibC;
import java.util.Objects;

/** The two output streams. */
public final class Terminal {
    private Terminal() {}

    /** Returns false once nobody reads any more, as after {@code | head}. */
    public static boolean print(String text) {
        System.out.print(text);
        return !System.out.checkError();
    }

    public static void warn(String message) {
        System.err.println("ullage: " + harmless(message));
    }

    public static String harmless(String text) {
        return WorkloadNames.harmless(text);
    }

    /** Whether a descriptor is a terminal that wants to be drawn on. */
    public static boolean isLive(int fd) {
        return LibC.isatty(fd) == 1
                && Objects.requireNonNullElse(System.getenv("NO_COLOR"), "").isEmpty()
                && !"dumb".equals(System.getenv("TERM"));
    }
}
