package io.ullage.linux.backend.kubelet;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Termination;
import io.ullage.linux.process.Signal;
import java.util.Collection;
import java.util.Comparator;
import java.util.function.Supplier;

/**
 * Frees a killed pod's memory for it. The pod stays in the idle class, where its exit can take seconds. The kernel's
 * OOM killer passes over a task that is exiting, and would take the service that needs the memory.
 */
final class KubeletTermination implements Termination {
    /** The youngest goes first, since the end of a container's first process kills the others out of our reach. */
    @Override
    public void killAndReap(Supplier<? extends Collection<ProcessId>> processes) {
        processes.get().stream()
                .sorted(Comparator.comparingLong(ProcessId::startTicks)
                        .thenComparingInt(ProcessId::pid)
                        .reversed())
                .forEach(Signal::killAndReap);
    }
}
