package io.ullage.core.job;

import io.ullage.core.workload.Labelled;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How an attempt of {@code ullage batch} ended, and what follows from that.
 *
 * @param status the command's, as a shell gives it
 * @param ending null if it ended by itself
 * @param why the figures that led to the ending
 * @param interrupted whether its owner had asked it to end too
 * @param unrewindable a descriptor that the launcher could not rewind, or -1
 */
public record AttemptEnd(
        int status, @Nullable Ending ending, String why, boolean interrupted, int unrewindable, int retriesLeft) {
    /** EX_TEMPFAIL: Ullage has ended the job. */
    public static final int EXIT_ENDED = 75;

    private static final int EXIT_KILLED = 128 + 9;

    /** What ended it. A later constant overrides an earlier one. */
    public enum Ending implements Labelled {
        EVICTION,
        OWN_LIMIT,
        DEADLINE,
        DELETION
    }

    /** @param launcherStatus null if the launcher is to end as the command did */
    public record Outcome(
            JobState state,
            @Nullable String reason,
            @Nullable Integer launcherStatus) {}

    /** Returns nothing if the job is to be queued again. */
    public Optional<Outcome> outcome() {
        if (ending == null) {
            return Optional.of(
                    status == 0
                            ? new Outcome(JobState.SUCCEEDED, null, null)
                            : new Outcome(JobState.FAILED, "its exit status was " + status, null));
        }
        return switch (ending) {
            case DELETION -> Optional.of(new Outcome(JobState.CANCELLED, why, EXIT_ENDED));
            case DEADLINE -> Optional.of(new Outcome(JobState.FAILED, why, EXIT_ENDED));
            // What is left of a pipeline may have reported success.
            case OWN_LIMIT -> Optional.of(new Outcome(JobState.FAILED, why, status == 0 ? EXIT_KILLED : null));
            case EVICTION ->
                obstacle()
                        .map(obstacle -> new Outcome(
                                JobState.EVICTED, "it was evicted (" + why + "), and " + obstacle, EXIT_ENDED));
        };
    }

    private Optional<String> obstacle() {
        if (interrupted) {
            return Optional.of("was told by a signal to end too");
        }
        if (retriesLeft <= 0) {
            return Optional.of("has no retry left; give it more with --retries");
        }
        return unrewindable < 0 ? Optional.empty() : Optional.of("cannot be retried, since " + whyNoRewind());
    }

    private String whyNoRewind() {
        return switch (unrewindable) {
            case 0 -> "it has read from stdin, which cannot be rewound; give it a file, or have it make its own input";
            case 1 ->
                "it has written to stdout, which is a pipe or a file that others may share; have it write a file of its"
                        + " own, or add >&2 if that is only a log";
            default -> "it has used descriptor " + unrewindable + ", which cannot be rewound; give it a file by name";
        };
    }
}
