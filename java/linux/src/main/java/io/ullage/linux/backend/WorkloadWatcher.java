package io.ullage.linux.backend;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.cgroup.Cgroup;
import java.nio.file.Path;
import java.util.Optional;

/** Has the kernel say when a workload may have ended or arrived, so that nobody need poll for that. For one thread. */
public interface WorkloadWatcher extends AutoCloseable {
    /** It watches nothing, and leaves its caller to poll. */
    WorkloadWatcher NONE = new WorkloadWatcher() {};

    /** Fires once at most. */
    interface Watch extends AutoCloseable {
        boolean hasFired();

        @Override
        void close();
    }

    /** Fires when the last process has left. Empty if none is there now, or the kernel cannot tell. */
    default Optional<Watch> watch(Cgroup cgroup) {
        return Optional.empty();
    }

    /** Fires when the process exits, reaped or not. Empty if it has done so already, or the kernel cannot tell. */
    default Optional<Watch> watch(ProcessId process) {
        return Optional.empty();
    }

    /**
     * Signals each cgroup that is made in this directory from now on. Returns false if the kernel cannot. Safe to
     * repeat.
     */
    default boolean watchArrivals(Path directory) {
        return false;
    }

    @Override
    default void close() {}
}
