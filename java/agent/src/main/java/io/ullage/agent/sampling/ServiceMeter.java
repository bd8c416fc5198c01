package io.ullage.agent.sampling;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.nodesample.ServiceTimes;
import io.ullage.core.nodesample.ServiceUsage;
import io.ullage.core.sampling.Field;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.sampling.Meter;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The counters of one service, from one reading to the next. For the sampler's thread. */
final class ServiceMeter {
    final String name;
    final Meter meter;
    /** Whether the meter is that of a workload, which the sampler reads anyway. */
    final boolean admitted;
    /** Null for a workload that has none. */
    final @Nullable Cgroup cgroup;

    private ServiceTimes counters = ServiceTimes.UNKNOWN;
    private ServiceTimes total = ServiceTimes.UNKNOWN;

    ServiceMeter(String name, Meter meter, boolean admitted, @Nullable Cgroup cgroup) {
        this.name = name;
        this.meter = meter;
        this.admitted = admitted;
        this.cgroup = cgroup;
    }

    /** @param behindBatchNs the probe's counter, or unknown */
    ServiceUsage read(long behindBatchNs) {
        ServiceTimes before = counters;
        counters = new ServiceTimes(
                ms(Field.CPU_USAGE_USEC),
                ms(Field.CPU_THROTTLED_USEC),
                ms(Field.CPU_SOME_STALL_USEC),
                ms(Field.MEMORY_SOME_STALL_USEC),
                ms(Field.IO_SOME_STALL_USEC),
                behindBatchNs == Field.UNKNOWN ? Field.UNKNOWN : TimeUnit.NANOSECONDS.toMillis(behindBatchNs));
        ServiceTimes times = counters.since(before);
        total = total.plus(times);
        MemoryAccount account = meter.memory();
        return new ServiceUsage(
                name,
                admitted,
                meter.value(Field.MEMORY_USAGE_BYTES),
                account == null ? Field.UNKNOWN : account.sorted().needs(),
                times,
                total.behindBatchMs());
    }

    private long ms(Field usec) {
        long value = meter.value(usec);
        return value == Field.UNKNOWN ? value : TimeUnit.MICROSECONDS.toMillis(value);
    }

    /** Since it was first read. Unlike the kernel's counters, these go on when the service is restarted. */
    ServiceTimes total() {
        return total;
    }
}
