package io.ullage.core.nodesample;

import io.ullage.core.sampling.Field;
import java.util.function.LongBinaryOperator;

/**
 * How a service spent some time, in milliseconds. Any figure may be {@link Field#UNKNOWN}.
 *
 * @param throttledMs held back by its own CPU limit
 * @param behindBatchMs waiting for a CPU on which batch ran. Like CPU time, it is summed over threads
 */
public record ServiceTimes(
        long cpuMs, long throttledMs, long cpuStallMs, long memoryStallMs, long ioStallMs, long behindBatchMs) {
    public static final ServiceTimes UNKNOWN =
            new ServiceTimes(Field.UNKNOWN, Field.UNKNOWN, Field.UNKNOWN, Field.UNKNOWN, Field.UNKNOWN, Field.UNKNOWN);

    public ServiceTimes since(ServiceTimes earlier) {
        return earlier.merge(this, Field::growth);
    }

    public ServiceTimes plus(ServiceTimes more) {
        return merge(more, Field::sum);
    }

    /** Returns the mean for one second of a span, which is millicores for CPU time and permille for the rest. */
    public ServiceTimes perSecondOf(long spanMs) {
        return merge(
                this,
                (ms, unused) -> ms == Field.UNKNOWN || spanMs <= 0 ? Field.UNKNOWN : Math.round(1000.0 * ms / spanMs));
    }

    private ServiceTimes merge(ServiceTimes other, LongBinaryOperator merge) {
        return new ServiceTimes(
                merge.applyAsLong(cpuMs, other.cpuMs),
                merge.applyAsLong(throttledMs, other.throttledMs),
                merge.applyAsLong(cpuStallMs, other.cpuStallMs),
                merge.applyAsLong(memoryStallMs, other.memoryStallMs),
                merge.applyAsLong(ioStallMs, other.ioStallMs),
                merge.applyAsLong(behindBatchMs, other.behindBatchMs));
    }
}
