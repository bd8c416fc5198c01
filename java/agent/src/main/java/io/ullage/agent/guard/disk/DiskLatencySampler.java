package io.ullage.agent.guard.disk;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import io.ullage.agent.state.EventSink;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.DiskLatencies;
import io.ullage.core.workload.Event;
import io.ullage.linux.bpf.DiskProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.disk.Disks;
import io.ullage.linux.kernel.KernelError;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * Reads the latencies of protected work on the disks that it shares with batch. The probe runs for every request of the
 * machine, so it is attached only around such times. Called only on one thread.
 */
final class DiskLatencySampler implements AutoCloseable {
    /** Loading the probe takes far longer than a tick, and a disk that was shared soon is again. */
    private static final long LINGER_NS = TimeUnit.MINUTES.toNanos(5);

    private final EventSink events;
    private Map<Disk, DiskLatencies.Split> totals = Map.of();
    private @Nullable DiskProbe probe;
    private boolean hasFailed;
    private long usedNs;

    DiskLatencySampler(EventSink events) {
        this.events = events;
    }

    /** Returns the requests that have ended since the last call, for the disks that were in that call too. */
    Map<Disk, DiskLatencies.Split> read(Set<Disk> disks, Supplier<List<Cgroup>> batch, long nowNs) {
        Map<Disk, DiskLatencies.Split> before = totals;
        totals = Map.of();
        if (disks.isEmpty() || hasFailed) {
            if (nowNs - usedNs > LINGER_NS) {
                close();
            }
            return Map.of();
        }
        usedNs = nowNs;
        try {
            probe = probe == null ? DiskProbe.attach() : probe;
            probe.setBatch(batch.get());
            totals = Maps.toMap(Sets.filter(disks, Disks.OF_THIS_MACHINE::timesRequests), probe::totals);
        } catch (Failure | KernelError e) {
            hasFailed = true;
            close();
            events.add(
                    Event.Kind.UNMEASURED,
                    null,
                    "batch's cap on a busy disk is not found by feedback, because " + e.getMessage());
        }
        Map<Disk, DiskLatencies.Split> ended = new HashMap<>();
        totals.forEach((disk, total) -> ended.put(disk, total.minus(before.getOrDefault(disk, total))));
        return ended;
    }

    @Override
    public void close() {
        CloseHelper.close(probe);
        probe = null;
    }
}
