package io.ullage.linux.kernel;

import io.ullage.core.failure.Failure;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What procfs says of the machine and its processes. */
public final class Procfs {
    public static final Path ROOT = Path.of("/proc");
    public static final Path CPU_TIMES = ROOT.resolve("stat");
    public static final Path MEMINFO = ROOT.resolve("meminfo");
    public static final Path VMSTAT = ROOT.resolve("vmstat");

    private Procfs() {}

    public static Path of(int pid) {
        return ROOT.resolve(Integer.toString(pid));
    }

    public static int ownPid() {
        return (int) ProcessHandle.current().pid();
    }

    public static List<Integer> pids() {
        return numbered(ROOT);
    }

    public static List<Integer> threadsOf(int pid) {
        Path threads = of(pid).resolve("task");
        // Most processes have one, and counting is cheaper than listing.
        return KernelFiles.countSubdirectories(threads) == 1 ? List.of(pid) : numbered(threads);
    }

    private static List<Integer> numbered(Path directory) {
        return KernelFiles.list(directory).stream()
                .filter(name -> Character.isDigit(name.charAt(0)))
                .map(Integer::valueOf)
                .toList();
    }

    public static Optional<String> environmentVariable(int pid, String name) {
        return KernelFiles.read(of(pid).resolve("environ"))
                .flatMap(all -> Arrays.stream(all.split("\0"))
                        .filter(entry -> entry.startsWith(name + "="))
                        .findFirst())
                .map(entry -> entry.substring(name.length() + 1));
    }

    /** A "Key: N kB" line of a file such as meminfo or status, in bytes. */
    public static Optional<Long> bytesIn(Path file, String key) {
        return KernelFiles.readAfter(file, key + ":").stream()
                .findFirst()
                .map(kibibytes -> Long.parseLong(kibibytes) * 1024);
    }

    /** All such lines, by key. */
    public static Map<String, Long> bytesIn(Path file) {
        Map<String, Long> bytes = new HashMap<>();
        for (String line : KernelFiles.readLines(file)) {
            int colon = line.indexOf(':');
            if (colon > 0 && line.endsWith(" kB")) {
                KernelFiles.number(line.substring(colon + 1, line.length() - " kB".length())
                                .strip())
                        .ifPresent(kibibytes -> bytes.put(line.substring(0, colon), kibibytes * 1024));
            }
        }
        return bytes;
    }

    /** Whether a process's real, effective, saved and file system user are all this one, as those of sudo are not. */
    public static boolean isWhollyOwnedBy(int pid, int user) {
        return KernelFiles.readAfter(of(pid).resolve("status"), "Uid:")
                .equals(Collections.nCopies(4, Integer.toUnsignedString(user)));
    }

    public static long memoryBytes() {
        return bytesIn(MEMINFO, "MemTotal")
                .orElseThrow(() -> Failure.machineLacks("cannot read " + MEMINFO + "; mount procfs"));
    }

    public static String bootId() {
        return KernelFiles.read(ROOT.resolve("sys/kernel/random/boot_id")).orElse("unknown");
    }

    public static int descriptorLimit() {
        return KernelFiles.readAfter(ROOT.resolve("self/limits"), "Max open files").stream()
                .findFirst()
                .flatMap(KernelFiles::number)
                .map(limit -> (int) Math.min(limit, Integer.MAX_VALUE))
                .orElse(1024);
    }

    /** Whether the effective user is root. It loads no native library, which a short command would wait for. */
    public static boolean isRoot() {
        return KernelFiles.readAfter(ROOT.resolve("self/status"), "Uid:").get(1).equals("0");
    }
}
