package io.ullage.linux.backend.process;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import io.ullage.linux.undo.UndoScript;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Stops batch's processes for a while, and continues those that it stopped and no others. It leaves a terminal's
 * foreground job alone, which would lose its terminal. For one thread.
 */
final class ProcessStopper {
    /** SIGSTOP, SIGTSTP, SIGTTIN and SIGTTOU, as bits of a mask of signals. */
    private static final long STOP_SIGNALS = 0b1111L << 18;

    private final Set<ProcessId> stopped = new HashSet<>();
    private UndoScript undo = UndoScript.NONE;

    void undoThrough(UndoScript script) {
        undo = script;
    }

    void stop(List<ProcessStat> processes) {
        List<ProcessId> running = processes.stream()
                .filter(stat -> !stat.isStopped() && !stat.isForegroundJob())
                .map(ProcessStat::id)
                .toList();
        // One that has yet to act on the first signal gets no second, which could be taken for its owner's.
        List<ProcessId> added = running.stream()
                .filter(process -> !stopped.contains(process) || !hasStopPending(process))
                .toList();
        if (!added.isEmpty()) {
            stopped.addAll(added);
            record();
            added.forEach(process -> ProcessPriorities.unlessDeniedOrGone(() -> Signal.STOP.send(process)));
        }
    }

    void resume() {
        if (stopped.isEmpty()) {
            return;
        }
        stopped.stream()
                .filter(process -> !isStoppedByOwnerToo(process))
                .forEach(process -> ProcessPriorities.unlessDeniedOrGone(() -> Signal.CONT.send(process)));
        stopped.clear();
        record();
    }

    /** A signal to stop stays pending in a process that is stopped already. */
    private static boolean isStoppedByOwnerToo(ProcessId process) {
        return ProcessStat.of(process.pid()).filter(ProcessStat::isStopped).isPresent() && hasStopPending(process);
    }

    private static boolean hasStopPending(ProcessId process) {
        return KernelFiles.readAfter(Procfs.of(process.pid()).resolve("status"), "ShdPnd:").stream()
                .anyMatch(mask -> (Long.parseUnsignedLong(mask, 16) & STOP_SIGNALS) != 0);
    }

    private void record() {
        undo.set(
                UndoScript.When.DEATH,
                "stopped processes",
                stopped.stream().map(UndoScript.Step::resume).toList());
    }
}
