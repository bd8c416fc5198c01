package io.ullage.linux.bpf;

import io.ullage.core.failure.Failure;
import io.ullage.ffi.LibProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import java.nio.file.Path;
import java.time.Duration;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Measures how long the threads of protected cgroups wait for a CPU on which batch runs, apart from their other
 * waiting. A wait is counted when it ends. Cgroups are told apart on the v2 mount, also where the controllers are v1's.
 * Any thread may call it, and once it is closed it knows nothing.
 */
public final class RunQueueProbe implements AutoCloseable {
    /** Counters, summed over threads. A wait that the cgroup's own CPU limit caused is among the others. */
    public record Waits(long behindBatchNs, long otherNs) {
        public Waits minus(Waits earlier) {
            return new Waits(behindBatchNs - earlier.behindBatchNs, otherNs - earlier.otherNs);
        }
    }

    /** One long wait, in the watched cgroup that is nearest to its thread. */
    public record Alarm(Cgroup cgroup, long behindBatchNs) {}

    private record Watch(Cgroup cgroup, int slot, Waits atStart) {}

    private static final int SLOT_COUNT = 1024;
    private static final int SLOT_OF_SUM = 0;
    private static final int MARK_NONE = 0;
    private static final int MARK_BATCH = -1;

    private final long probe;
    /** Held during {@link #await}, and taken before this object's own lock. */
    private final Object awaiting = new Object();

    private final Map<String, Map<Path, Cgroup>> wantedByClient = new HashMap<>();
    private final Map<Path, Watch> watches = new HashMap<>();
    private final BitSet usedSlots = new BitSet();
    private Map<Long, Integer> marks = Map.of();
    private boolean closed;

    private RunQueueProbe(long probe) {
        this.probe = probe;
    }

    /** @throws Failure that says why this machine or this build cannot have the probe */
    public static RunQueueProbe attach() {
        if (!CgroupMounts.read().root().has(Controller.UNIFIED)) {
            throw Failure.machineLacks("cgroup2 is not mounted; mount it, beside v1 if need be");
        }
        return new RunQueueProbe(ProbeLoader.attach(LibProbe::attach, "5.8"));
    }

    /**
     * Replaces the protected cgroups that one client wants counted, each with all below it that is not batch. Beyond
     * 1,023 in all, they stay unknown. Call it again now and then: a cgroup that was made anew is counted only from
     * then on.
     */
    public synchronized void watch(String client, Collection<Cgroup> cgroups, Collection<Cgroup> batch) {
        if (closed) {
            return;
        }
        wantedByClient.put(client, byDirectory(cgroups));
        Map<Path, Cgroup> wanted = new LinkedHashMap<>();
        wantedByClient.values().forEach(wanted::putAll);
        watches.keySet().retainAll(wanted.keySet());

        Map<Long, Integer> next = new HashMap<>();
        wanted.forEach((directory, cgroup) -> ProbeLoader.idOf(directory).ifPresent(id -> {
            Watch watch = watches.computeIfAbsent(directory, unused -> newWatch(cgroup));
            if (watch != null) {
                next.put(id, watch.slot());
            }
        }));
        byDirectory(batch)
                .keySet()
                .forEach(directory -> ProbeLoader.idOf(directory).ifPresent(id -> next.put(id, MARK_BATCH)));
        writeMarks(next);
        // A slot is free only now, since its last cgroup counted into it until the marks changed.
        usedSlots.clear();
        watches.values().forEach(watch -> usedSlots.set(watch.slot()));
    }

    private static Map<Path, Cgroup> byDirectory(Collection<Cgroup> cgroups) {
        Map<Path, Cgroup> found = new LinkedHashMap<>();
        cgroups.stream()
                .filter(cgroup -> cgroup.has(Controller.UNIFIED))
                .forEach(cgroup -> found.put(cgroup.directory(Controller.UNIFIED), cgroup));
        return found;
    }

    private @Nullable Watch newWatch(Cgroup cgroup) {
        int slot = usedSlots.nextClearBit(SLOT_OF_SUM + 1);
        if (slot >= SLOT_COUNT) {
            return null;
        }
        usedSlots.set(slot);
        return new Watch(cgroup, slot, read(slot));
    }

    private void writeMarks(Map<Long, Integer> next) {
        for (long id : marks.keySet()) {
            if (!next.containsKey(id)) {
                LibProbe.mark(probe, id, MARK_NONE); // It can only fail if the mark has gone already.
            }
        }
        next.forEach((id, mark) -> {
            if (!mark.equals(marks.get(id))) {
                ProbeLoader.check("mark a cgroup for the probe", LibProbe.mark(probe, id, mark));
            }
        });
        marks = next;
    }

    /** Since the cgroup was first watched. Empty if it is not. */
    public synchronized Optional<Waits> waits(Cgroup cgroup) {
        return Optional.ofNullable(watches.get(cgroup.directories().get(Controller.UNIFIED)))
                .map(watch -> read(watch.slot()).minus(watch.atStart()));
    }

    /** Of all watched cgroups, with each wait counted once however they nest. */
    public synchronized Optional<Waits> total() {
        return closed ? Optional.empty() : Optional.of(read(SLOT_OF_SUM));
    }

    private Waits read(int slot) {
        long[] total = new long[2];
        ProbeLoader.check("read the probe", LibProbe.read(probe, slot, total));
        return new Waits(total[0], total[1]);
    }

    /**
     * Blocks until one thread has waited behind batch for the threshold or longer, which it reports at most every 10
     * ms. Between calls the probe reports nothing. Empty after the timeout or {@link #wake}; an interrupt does not end
     * it.
     */
    public Optional<Alarm> await(Duration threshold, Duration timeout) {
        long[] alarm = new long[2];
        int timeoutMs = (int) Math.min(
                Integer.MAX_VALUE, Math.max(0, timeout.plusNanos(999_999).toMillis()));
        synchronized (awaiting) {
            if (isClosed()) {
                return Optional.empty();
            }
            int alarms = LibProbe.await(probe, Math.max(1, threshold.toNanos()), timeoutMs, alarm);
            ProbeLoader.check("wait for the probe", alarms);
            return alarms == 0 ? Optional.empty() : cgroupIn(alarm[0]).map(cgroup -> new Alarm(cgroup, alarm[1]));
        }
    }

    private synchronized boolean isClosed() {
        return closed;
    }

    private synchronized Optional<Cgroup> cgroupIn(long slot) {
        return watches.values().stream()
                .filter(watch -> watch.slot() == slot)
                .map(Watch::cgroup)
                .findAny();
    }

    /** Ends the call to {@link #await} that is under way, or else the next one. */
    public synchronized void wake() {
        if (!closed) {
            LibProbe.wake(probe);
        }
    }

    @Override
    public void close() {
        synchronized (this) {
            if (closed) {
                return;
            }
            wake();
            closed = true;
            watches.clear();
        }
        synchronized (awaiting) {
            LibProbe.detach(probe);
        }
    }
}
