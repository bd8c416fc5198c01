package io.ullage.linux.backend;

import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.process.Imposed;
import io.ullage.linux.process.Signal;
import java.util.Collection;

/**
 * The calls on single processes that starting and ending a workload take. Any thread may call it. Tests bring their
 * own.
 */
public interface Processes {
    boolean isAlive(ProcessId process);

    /** Returns whether anything has this pid, be it a zombie or another process by now. It reads no file. */
    boolean exists(int pid);

    /** Starts a watcher, which runs {@code onChange} on a thread of its own at each signal. */
    WorkloadWatcher watchWorkloads(Runnable onChange);

    boolean anyRunnable(Collection<ProcessId> processes);

    /** A process that has gone, or that has changed its user and is out of reach, is passed over. */
    void send(Signal signal, ProcessId process);

    /** Returns what {@link #restore} needs to put a process back. Fails if it has gone. */
    JournalEntry.ProcessAdopted recordOf(String uid, ProcessId process);

    /** Gives a process its earlier priorities. Returns false if it was demoted, and its priority has to stay low. */
    boolean restore(ProcessId process, JournalEntry.ProcessAdopted earlier, Imposed imposed);
}
