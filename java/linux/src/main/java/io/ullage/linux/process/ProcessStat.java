package io.ullage.linux.process;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.IntFunction;

/**
 * The {@code stat} file of a process or thread.
 *
 * @param isForegroundJob whether a shell would take the terminal back if it stopped
 */
public record ProcessStat(
        ProcessId id,
        String name,
        int parentPid,
        boolean hasEnded,
        boolean isStopped,
        boolean isKernelThread,
        boolean isForegroundJob,
        long cpuTicks,
        int nice,
        int lastCpu) {
    private static final long PF_KTHREAD = 0x0020_0000;

    /** USER_HZ is 100 on x86-64 and arm64. */
    public double cpuSeconds() {
        return cpuTicks / 100.0;
    }

    public static Optional<ProcessStat> of(int pid) {
        return read(Procfs.of(pid));
    }

    /** The process, unless it has ended. A zombie has. */
    public static Optional<ProcessStat> ofLiving(int pid) {
        return of(pid).filter(stat -> !stat.hasEnded());
    }

    public static boolean isAlive(ProcessId process) {
        return ofLiving(process.pid()).filter(stat -> stat.id().equals(process)).isPresent();
    }

    public static Optional<ProcessStat> read(Path directory) {
        return KernelFiles.read(directory.resolve("stat"))
                .filter(text -> text.contains(") "))
                .map(ProcessStat::parse);
    }

    private static ProcessStat parse(String text) {
        int nameEnd = text.lastIndexOf(')');
        String[] rest = text.substring(nameEnd + 2).split(" ", -1);
        // Columns are numbered as in proc(5).
        IntFunction<Long> column = number -> Long.parseLong(rest[number - 3]);
        // A leader that has left its other threads running shows as a zombie.
        boolean hasEnded = "ZX".contains(rest[0]) && column.apply(20) <= 1;
        return new ProcessStat(
                new ProcessId(Integer.parseInt(text.substring(0, text.indexOf(' '))), column.apply(22)),
                text.substring(text.indexOf('(') + 1, nameEnd),
                column.apply(4).intValue(),
                hasEnded,
                rest[0].equals("T"),
                (column.apply(9) & PF_KTHREAD) != 0,
                column.apply(5).equals(column.apply(8)),
                column.apply(14) + column.apply(15),
                column.apply(19).intValue(),
                column.apply(39).intValue());
    }

    /** The kernel's id of the calling thread. */
    public static int ownThreadId() {
        return read(Procfs.ROOT.resolve("thread-self")).orElseThrow().id().pid();
    }
}
