package io.ullage.linux.process;

import io.ullage.core.quantity.IoBytes;
import io.ullage.core.space.Writes;
import io.ullage.core.workload.ProcessId;
import io.ullage.ffi.LibUllage;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Reads what processes are writing. One that has gone, or that belongs to another user, shows nothing. */
public final class ProcessWrites {
    private static final int MAX_FILES = 256;

    /** The words of a {@code struct ullage_written_file}. */
    private static final int WORDS = 3;

    private ProcessWrites() {}

    /** A process's counters include those of the children that it has waited for. */
    public static Writes of(List<ProcessId> processes) {
        long[] files = new long[MAX_FILES * WORDS];
        Map<Writes.FileId, Long> open = new HashMap<>();
        long written = 0;
        long stored = 0;
        for (ProcessId process : processes) {
            int count = LibUllage.writtenFiles(process.pid(), files, MAX_FILES);
            for (int at = 0; at < count * WORDS && open.size() < 16 * MAX_FILES; at += WORDS) {
                open.put(new Writes.FileId(files[at], files[at + 1]), files[at + 2]);
            }
            List<String> counters = countersOf(process.pid());
            written += after("wchar:", counters);
            stored += after("write_bytes:", counters) - after("cancelled_write_bytes:", counters);
        }
        return new Writes(open, written, stored);
    }

    public static IoBytes diskBytesOf(int pid) {
        List<String> counters = countersOf(pid);
        return new IoBytes(after("read_bytes:", counters), after("write_bytes:", counters));
    }

    private static List<String> countersOf(int pid) {
        return KernelFiles.readWords(Procfs.of(pid).resolve("io"));
    }

    private static long after(String key, List<String> words) {
        return words.contains(key) ? Long.parseLong(words.get(words.indexOf(key) + 1)) : 0;
    }
}
