package io.ullage.linux.sampling;

import io.ullage.core.failure.Failure;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.sampling.Field;
import java.util.Objects;

/** Reads an account now, outside any sweep, and holds no descriptor. Thread-safe. */
public final class MemoryReader {
    /** @param cpuUsec zero if the sources do not give it */
    public record Reading(MemoryAccount account, long cpuUsec) {}

    private final Sampler sampler = new Sampler(0);
    private final Meter meter = new Meter(sampler);

    /** What has gone holds nothing. Fails if something that is there cannot be read. */
    public synchronized Reading read(SampleFiles sources) {
        try {
            meter.watch(sources);
            sampler.sweep(true);
            MemoryAccount account = meter.memory();
            if (account == null && !meter.isGone()) {
                throw Failure.failed(
                        "cannot read memory use from " + sources.rows().get(0));
            }
            return new Reading(
                    Objects.requireNonNullElse(account, MemoryAccount.NONE),
                    Math.max(0, meter.value(Field.CPU_USAGE_USEC)));
        } finally {
            meter.watch(SampleFiles.NONE);
        }
    }
}
