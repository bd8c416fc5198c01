package io.ullage.agent.launch;

import io.ullage.core.job.JobIdentity;
import io.ullage.core.workload.Pod;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the options of {@code run} or {@code batch} ask for. The launcher keeps the time itself.
 *
 * @param pod with a stand-in for its uid, and for its name unless it is {@code named}
 * @param appliedPod that of {@code --pod}, in which case {@code pod} means nothing
 * @param pid that of {@code --pid}, as the caller knows it
 */
public record LaunchOptions(
        JobIdentity.Kind kind,
        Pod pod,
        boolean named,
        boolean waits,
        int retries,
        @Nullable String appliedPod,
        String container,
        @Nullable Integer pid) {
    /** Reads the arguments with the command line's own definitions. It is called on one thread. */
    public interface Parser {
        /** Fails with the error that the command line would give. */
        LaunchOptions parse(List<String> options, List<String> command);
    }
}
