package io.ullage.linux.sampling;

import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** The files that libullage can parse, in the order of {@code enum ullage_format}. */
public enum FileFormat {
    CPU_STAT("cpu.stat"),
    CPUACCT_USAGE("cpuacct.usage"),
    CPU_PRESSURE("cpu.pressure", "cpu"),
    MEMORY_PRESSURE("memory.pressure", "memory"),
    IO_PRESSURE("io.pressure", "io"),
    MEMORY_USAGE("memory.current", "memory.usage_in_bytes"),
    MEMORY_STAT("memory.stat"),
    MEMORY_EVENTS("memory.events"),
    MEMORY_FAILCNT("memory.failcnt"),
    MEMORY_OOM_CONTROL("memory.oom_control"),
    PROC_STAT(),
    PROC_MEMINFO("meminfo"),
    PROC_VMSTAT("vmstat"),
    PID_STAT("stat"),
    PID_STATM("statm"),
    PID_SCHEDSTAT("schedstat"),
    MEMORY_KERNEL("memory.kmem.usage_in_bytes"),
    MEMORY_TCP("memory.kmem.tcp.usage_in_bytes"),
    MEMORY_SWAP("memory.swap.current"),
    ZFS_ARCSTATS("arcstats");

    private static final FileFormat[] BY_CODE = values();

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    private final List<String> names;

    FileFormat(String... names) {
        this.names = List.of(names);
    }

    static FileFormat of(Path file) {
        if (file.equals(Procfs.CPU_TIMES)) {
            return PROC_STAT;
        }
        String name = String.valueOf(file.getFileName());
        return Arrays.stream(values())
                .filter(format -> format.names.contains(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("no parser for " + file));
    }

    static FileFormat of(short code) {
        return BY_CODE[code];
    }

    /** The names of the cgroup files among them. */
    public static List<String> cgroupFiles() {
        return Arrays.stream(values())
                .flatMap(format -> format.names.stream())
                .filter(name -> name.contains("."))
                .toList();
    }

    /** Whether the kernel works hard to render it, or its figures seldom matter. Such files are read less often. */
    boolean isExpensive() {
        return switch (this) {
            case CPU_STAT,
                    CPUACCT_USAGE,
                    CPU_PRESSURE,
                    MEMORY_USAGE,
                    PROC_STAT,
                    PROC_MEMINFO,
                    ZFS_ARCSTATS,
                    PID_STAT,
                    PID_STATM,
                    PID_SCHEDSTAT -> false;
            default -> true;
        };
    }

    @SuppressWarnings("EnumOrdinal") // The order is libullage's, and a test holds the two together.
    short code() {
        return (short) ordinal();
    }
}
