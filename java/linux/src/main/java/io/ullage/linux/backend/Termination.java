package io.ullage.linux.backend;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Release;
import java.util.Collection;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What ending a workload takes, beyond the signals. Any thread may call, and every call is safe to repeat. */
public interface Termination {
    /** For a back end that ends nothing itself. */
    Termination NONE = new Termination() {};

    /** Lets it run, whoever froze it, so that it sees its signal. */
    default void thaw(Allocation victim) {}

    /** Kills these and frees their memory in the caller, where {@link #favour} cannot get them a CPU to exit on. */
    default void killAndReap(Supplier<? extends Collection<ProcessId>> processes) {}

    /** Has the kernel kill whatever is in its cgroup, forks in flight included. */
    default void killCgroup(Allocation victim) {}

    /** Puts it ahead of the rest of batch for CPU. It may block. */
    default void favour(Allocation victim, Collection<ProcessId> processes, boolean killed) {}

    /** Returns whether it is a unit of systemd's, which has its own way to stop. */
    default boolean isUnit(Allocation victim) {
        return false;
    }

    /**
     * Asks systemd to stop the unit, so that its stop command runs and it is not restarted. It may block.
     *
     * @param failure the reason why the unit is to end as failed; null if it was merely deleted
     */
    default void stopUnit(Allocation victim, @Nullable String failure) {}

    /** Returns the last figures of a workload with no processes. */
    default Release.Usage lastUsage(Allocation allocation) {
        return Release.Usage.NONE;
    }

    /** Returns how many of its processes the kernel's OOM killer has taken, as far as can be told. */
    default long oomKills(Allocation allocation) {
        return 0;
    }
}
