package io.ullage.linux.kernel;

import com.sun.jna.Memory;
import io.ullage.core.workload.WorkloadNames;
import io.ullage.ffi.LibC;

/** The system's journal, or its syslog. */
public final class SystemLog {
    private static final int DAEMON_WARNING = 3 << 3 | 4;

    private SystemLog() {}

    /** It may block. Where there is no log, the line is lost. */
    public static void warn(String line) {
        LibC.openlog(Tag.NAME, 0, 0);
        LibC.syslog(DAEMON_WARNING, "%s", WorkloadNames.harmless(line));
    }

    /** libc keeps the pointer. */
    private static final class Tag {
        static final Memory NAME = new Memory(8);

        static {
            NAME.setString(0, "ullage");
        }
    }
}
