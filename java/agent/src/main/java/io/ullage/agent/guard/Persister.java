package io.ullage.agent.guard;

import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.linux.backend.BatchControls;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps systemd told of batch's limits, on a thread of its own, so that a daemon-reload puts no older ones back. */
final class Persister implements AutoCloseable {
    private static final long SPACING_NS = TimeUnit.MILLISECONDS.toNanos(500);

    private final BatchControls controls;
    private final Supplier<Loans> loans;
    private final Runnable onRewrite;
    private final DutyCycle thread;
    private @Nullable Loans told;

    /** @param onRewrite is run after systemd has written every limit, perhaps a moment out of date */
    Persister(BatchControls controls, Supplier<Loans> loans, Runnable onRewrite, EventLog events) {
        this.controls = controls;
        this.loans = loans;
        this.onRewrite = onRewrite;
        thread = new DutyCycle("persister", this::step, events::addFailure);
    }

    /** Tells the first limits in the caller. Where there is nobody to tell, no thread starts. */
    void start() {
        if (tell(loans.get())) {
            thread.start();
        }
    }

    private long step(long nowNs) {
        Loans latest = loans.get();
        if (told == null
                || !latest.cpuLimits().equals(told.cpuLimits())
                || latest.memory().limitBytes() != told.memory().limitBytes()) {
            tell(latest);
            onRewrite.run();
        }
        return nowNs + SPACING_NS;
    }

    private boolean tell(Loans latest) {
        boolean heard = controls.persist(latest.cpuLimits(), latest.memory().limitBytes());
        told = latest;
        return heard;
    }

    @Override
    public void close() {
        thread.close();
    }
}
