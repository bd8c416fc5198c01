package io.ullage.agent.threads;

import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Tells whether a thread still takes tasks, without waiting for it or queueing more than one. */
public final class LivenessProbe {
    private final Executor thread;
    private final AtomicReference<@Nullable Long> askedNs = new AtomicReference<>();

    public LivenessProbe(Executor thread) {
        this.thread = thread;
    }

    /** How long the last question has gone unanswered. If it has been answered, this asks the next and returns 0. */
    public long silenceNs(long nowNs) {
        Long sinceNs = askedNs.compareAndExchange(null, nowNs);
        if (sinceNs != null) {
            return nowNs - sinceNs;
        }
        try {
            thread.execute(() -> askedNs.set(null));
        } catch (RejectedExecutionException e) {
            // A thread that has ended stays silent.
        }
        return 0;
    }
}
