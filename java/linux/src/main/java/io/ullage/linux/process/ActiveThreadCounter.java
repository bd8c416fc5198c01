package io.ullage.linux.process;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.util.List;

/** Counts the threads that run, wait for a CPU or sleep uninterruptibly, as the kernel's load average does. */
public final class ActiveThreadCounter {
    private int readsLeft;

    /** @param reads how many threads it may look at in all */
    public ActiveThreadCounter(int reads) {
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
                if (readsLeft-- > 0 && isIn("RD", process.pid(), thread)) {
                    active++;
                }
            }
        }
        return active;
    }

    /** Whether one of the process's first threads runs or waits for a CPU. */
    public boolean isRunnable(ProcessId process) {
        return !isSpent()
                && Procfs.threadsOf(process.pid()).stream()
                        .takeWhile(unused -> readsLeft-- > 0)
                        .anyMatch(thread -> isIn("R", process.pid(), thread));
    }

    private static boolean isIn(String states, int pid, int thread) {
        String stat = KernelFiles.read(Procfs.of(pid).resolve("task/" + thread + "/stat"))
                .orElse("");
        int state = stat.lastIndexOf(')') + 2;
        return state > 1 && state < stat.length() && states.indexOf(stat.charAt(state)) >= 0;
    }
}
