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
 * Copies batch's limits to systemd, on a thread of its own, so that a daemon-reload puts no older ones back.
 *
 * <p>It is sent no squeeze, which a reload would put back after the agent had died. For memory it is sent capacity, and
 * never the cap. systemd writes what it is sent some time later, and a cap that is out of date by then would have it
 * reclaim and kill.
 */
final class SystemdLimitSync implements AutoCloseable {
    private static final long SPACING_NS = TimeUnit.MILLISECONDS.toNanos(500);

    private final BatchControls controls;
    private final Supplier<Loans> loans;
    private final LongSupplier capacityBytes;
    private final Runnable onRewrite;
    private final DutyCycle thread;
    private @Nullable CpuLimits sentCpu;
    private long sentBytes;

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

    /** Sends the first limits in the caller. Where there is no systemd, no thread starts. */
    void start() {
        if (send()) {
            thread.start();
        }
    }

    private long step(long nowNs) {
        if (!loans.get().restingCpuLimits().equals(sentCpu) || capacityBytes.getAsLong() != sentBytes) {
            send();
            onRewrite.run();
        }
        return nowNs + SPACING_NS;
    }

    private boolean send() {
        CpuLimits cpu = loans.get().restingCpuLimits();
        long bytes = capacityBytes.getAsLong();
        boolean received = controls.persist(cpu, bytes);
        sentCpu = cpu;
        sentBytes = bytes;
        return received;
    }

    @Override
    public void close() {
        thread.close();
    }
}
