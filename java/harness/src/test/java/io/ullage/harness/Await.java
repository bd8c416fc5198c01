package io.ullage.harness;

import io.ullage.core.failure.Failure;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;

/** Waits for what the agent does in its own time. */
final class Await {
    private Await() {}

    /** The bound is there to end a failure, and says nothing of speed. */
    static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .atMost(Duration.ofSeconds(30))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(30))
                .ignoreException(Failure.class) // As for an object that has not been made yet.
                .untilAsserted(assertion);
    }
}
