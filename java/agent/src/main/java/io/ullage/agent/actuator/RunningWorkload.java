package io.ullage.agent.actuator;

import io.ullage.core.workload.Allocation;
import io.ullage.linux.sampling.SampleFiles;
import org.jspecify.annotations.Nullable;

/**
 * An allocation, and where it is.
 *
 * @param cgroupPath null on the process back end
 */
public record RunningWorkload(
        Allocation allocation, @Nullable String cgroupPath, SampleFiles sources) {
    public static RunningWorkload unlocated(Allocation allocation) {
        return new RunningWorkload(allocation, null, SampleFiles.NONE);
    }
}
