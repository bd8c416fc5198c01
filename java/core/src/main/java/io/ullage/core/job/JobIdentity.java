package io.ullage.core.job;

import io.ullage.core.workload.Labelled;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import java.time.Instant;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What never changes about a job.
 *
 * @param uid that of the workload of each of its attempts
 * @param named whether its owner chose the name, and so may use it again
 * @param launcher null if none started it
 */
public record JobIdentity(
        String uid,
        String namespace,
        String name,
        boolean named,
        Kind kind,
        int user,
        @Nullable ProcessId launcher,
        JobCommand command,
        Instant queuedAt) {
    /** How it came. */
    public enum Kind implements Labelled {
        /** By {@code ullage batch}, which stays as its parent. */
        BATCH,
        /** By {@code ullage run} or {@code batch --pid}. */
        RUN,
        /** It was adopted, applied, or admitted over gRPC. */
        OTHER
    }

    /** @param owner the agent's user, whose workloads are those that no member asked for */
    public static JobIdentity of(Pod pod, int owner, Instant now) {
        return new JobIdentity(
                pod.uid(),
                pod.namespace(),
                pod.name(),
                true,
                Kind.OTHER,
                Objects.requireNonNullElse(pod.origin().user(), owner),
                null,
                JobCommand.unknownOf(pod.name()),
                now);
    }

    public String fullName() {
        return namespace + "/" + name;
    }
}
