package io.ullage.linux.process;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.KernelFiles;
import java.util.List;

/** Counts the threads that run, wait for a CPU or sleep uninterruptibly, as the kernel's load average does. */
public final class ThreadCensus {
    private int readsLeft;

    /** @param reads how many threads it may look at in all */
    public ThreadCensus(int reads) {
        readsLeft = reads;
    }

    public boolean isSpent() {
        return readsLeft <= 0;
    }

    /** Too few, if the reads run out. */
    public int countActive(List<ProcessId> processes) {
        int active = 0;
        for (ProcessId process : processes) {
            for (int thread : isSpent() ? List.<Integer>of() : Procfs.threadsOf(process.pid())) {
                if (readsLeft-- > 0 && isActive(process.pid(), thread)) {
                    active++;
                }
            }
        }
        return active;
    }

    private static boolean isActive(int pid, int thread) {
        String stat = KernelFiles.read(Procfs.of(pid).resolve("task/" + thread + "/stat"))
                .orElse("");
        int nameEnd = stat.lastIndexOf(')');
        return stat.startsWith(") R", nameEnd) || stat.startsWith(") D", nameEnd);
    }
}
