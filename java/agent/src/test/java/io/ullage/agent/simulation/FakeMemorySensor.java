package io.ullage.agent.simulation;

import io.ullage.agent.guard.Sensor;
import io.ullage.agent.guard.Tick;
import io.ullage.agent.guard.memory.MemoryGuard;
import io.ullage.agent.threads.DutyCycle;
import java.util.concurrent.TimeUnit;

/** Reads a fake host's memory. Its processes can grow by any amount in no time, so it signals as cgroup v1 does. */
final class FakeMemorySensor implements Sensor<MemoryGuard.Reading> {
    private static final long PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private final FakeHost host;
    private final DutyCycle alarm;
    private Runnable tickNow;
    private long readBytes;

    FakeMemorySensor(FakeHost host) {
        this.host = host;
        alarm = host.runtime.dutyCycle(
                "usage-alarm",
                nowNs -> {
                    if (usedBytes() != readBytes) {
                        tickNow.run();
                    }
                    return nowNs + PERIOD_NS;
                },
                error -> {
                    throw new AssertionError(error);
                });
    }

    private long usedBytes() {
        return host.kernel.total(false, process -> process.bytes) + host.kernel.total(true, process -> process.bytes);
    }

    @Override
    public void wakeWith(Runnable tickNow) {
        this.tickNow = tickNow;
    }

    @Override
    public void start() {
        alarm.start();
    }

    @Override
    public MemoryGuard.Reading read(Tick tick) {
        readBytes = usedBytes();
        return host.readMemory(tick);
    }

    @Override
    public void close() {
        alarm.close();
    }
}
