package io.ullage.agent.queue;

import io.ullage.core.job.JobIdentity;
import io.ullage.core.workload.Pod;
import org.jspecify.annotations.Nullable;

/**
 * What a launcher asks for.
 *
 * @param arrivalNs orders jobs by age, on a clock that outlasts the agent
 * @param isRepeatable whether none of its streams can stand in the way of a retry
 * @param waits false for {@code run} without {@code --wait}
 * @param deadlineNs on the agent's clock, the end of {@code --wait} or {@code --deadline}
 * @param outer the uid of the workload that the launcher says it runs in
 */
public record JobRequest(
        JobIdentity identity,
        Pod pod,
        long arrivalNs,
        int retries,
        boolean isRepeatable,
        boolean waits,
        @Nullable Long deadlineNs,
        @Nullable String outer) {}
