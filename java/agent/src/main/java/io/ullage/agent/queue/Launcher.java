package io.ullage.agent.queue;

import io.ullage.core.job.AttemptEnd;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The orders that a launcher takes. No call blocks, and an order to one that has gone is lost. */
public interface Launcher {
    /** Its own failure, as with {@code env}. */
    int EXIT_REFUSED = 125;

    /** What an attempt of {@code batch} is told of itself. */
    record Hints(int attempt, long memoryBytes, int cpus) {}

    /** Says that it is queued. To a child that has entered, it says to leave the launcher waiting. */
    void await(@Nullable String notice);

    /** Has it start a child, which then enters. */
    void start(Duration grace, int retriesLeft);

    /** Has it become the command, which has been admitted. */
    void exec(String uid, @Nullable Hints hints);

    /** Says that the attempt is being ended, so that it knows even if the agent then goes away. */
    void ending(AttemptEnd.Ending ending, int retriesLeft);

    /** Has it rewind its streams and wait again, or report the stream that it cannot rewind. */
    void retry(String notice);

    /** @param status null to end as the command did */
    void exit(@Nullable Integer status, @Nullable String notice);
}
