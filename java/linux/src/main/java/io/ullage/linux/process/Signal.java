package io.ullage.linux.process;

import io.ullage.core.workload.ProcessId;
import io.ullage.ffi.LibC;
import io.ullage.ffi.LibUllage;
import io.ullage.linux.kernel.KernelError;

/** Signals, sent to one process at a time and never to a later process with the same pid. */
public enum Signal {
    KILL(9),
    TERM(15),
    CONT(18),
    STOP(19);

    private final int number;

    Signal(int number) {
        this.number = number;
    }

    /** A process that has gone is no error. */
    public void send(ProcessId process) {
        send(process, false);
    }

    /** Whether anything that could be signalled has this id: perhaps a zombie, or a later process. It reads no file. */
    public static boolean couldReach(int pid) {
        return LibC.kill(pid, 0) == 0;
    }

    /** Kills a process and frees its memory in the caller, without waiting for it to get a CPU. */
    public static void killAndReap(ProcessId process) {
        KILL.send(process, true);
    }

    private void send(ProcessId process, boolean reap) {
        int errno = LibUllage.signal(process.pid(), process.startTicks(), number, reap ? 1 : 0);
        if (errno != 0 && errno != LibC.ESRCH) {
            throw new KernelError("send SIG" + name() + " to process " + process.pid(), errno);
        }
    }
}
