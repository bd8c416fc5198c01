package io.ullage.linux.process;

import io.ullage.ffi.LibUllage;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.util.concurrent.TimeUnit;

/**
 * Whether one of the agent's threads takes a CPU from a service as it wakes. That costs the service more than the
 * thread's own work: the kernel often runs batch next, for the rest of a tick.
 */
public final class WakeupPreemption {
    /**
     * A service that wakes can preempt a thread whose slice is longer than its own, which is 3 ms at most. Some kernels
     * let a thread run for its whole slice, so this is only just longer.
     */
    private static final long SLICE_NS = TimeUnit.MILLISECONDS.toNanos(4);

    private int disabledTid;

    /** No thread waits for the JVM's compiler, and it is the agent's busiest thread for the first minutes. */
    public static void disableForCompiler() {
        for (int tid : Procfs.threadsOf(Procfs.ownPid())) {
            if (KernelFiles.read(Procfs.of(tid).resolve("comm")).orElse("").contains("CompilerThre")) {
                LibUllage.setBatchPolicy(tid, SLICE_NS);
            }
        }
    }

    /** The caller must {@link #enable} it before it starts a thread, which would inherit this, and before it ends. */
    public synchronized void disableForThisThread() {
        disabledTid = LibUllage.setBatchPolicy(0, SLICE_NS);
    }

    /** Any thread may call it. */
    public synchronized void enable() {
        int tid = disabledTid;
        disabledTid = 0;
        if (tid != 0) {
            ProcessPriorities.setNormalPolicy(tid);
        }
    }
}
