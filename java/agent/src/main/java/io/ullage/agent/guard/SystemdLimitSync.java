package io.ullage.agent.guard;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.lending.CpuLimits;
import io.ullage.linux.backend.BatchControls;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Keeps systemd told of batch's limits, on a thread of its own, so that a daemon-reload puts no older ones back.
 *
 * <p>For memory it is told capacity, and never the cap. systemd writes what it is told some time later, and a cap that
 * is out of date by then would have it reclaim and kill.
 */
final class SystemdLimitSync implements AutoCloseable {
    private static final long SPACING_NS = TimeUnit.MILLISECONDS.toNanos(500);

    private final BatchControls controls;
    private final Supplier<Loans> loans;
    private final LongSupplier capacityBytes;
    private final Runnable onRewrite;
    private final DutyCycle thread;
    private @Nullable CpuLimits toldCpu;
    private long toldBytes;

    /** @param onRewrite is run after systemd has written every limit, perhaps a moment out of date */
    SystemdLimitSync(
            AgentRuntime runtime,
            BatchControls controls,
            Supplier<Loans> loans,
            LongSupplier capacityBytes,
            Runnable onRewrite,
            EventSink events) {
        this.controls = controls;
        this.loans = loans;
        this.capacityBytes = capacityBytes;
        this.onRewrite = onRewrite;
        thread = runtime.dutyCycle("systemd-limits", this::step, events::addFailure);
    }

    /** Tells the first limits in the caller. Where there is nobody to tell, no thread starts. */
    void start() {
        if (tell()) {
            thread.start();
        }
    }

    private long step(long nowNs) {
        if (!loans.get().cpuLimits().equals(toldCpu) || capacityBytes.getAsLong() != toldBytes) {
            tell();
            onRewrite.run();
        }
        return nowNs + SPACING_NS;
    }

    private boolean tell() {
        CpuLimits cpu = loans.get().cpuLimits();
        long bytes = capacityBytes.getAsLong();
        boolean heard = controls.persist(cpu, bytes);
        toldCpu = cpu;
        toldBytes = bytes;
        return heard;
    }

    @Override
    public void close() {
        thread.close();
    }
}
