package io.ullage.agent.actuator;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.state.EventSink;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.Knob;
import io.ullage.linux.kernel.DirectoryWatch;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.WriterWatch;
import io.ullage.linux.process.ProcessStat;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/**
 * Reads the cgroups back, a few at a time, and repairs what something else has changed. A file that keeps being changed
 * has another writer: it is named, and the file is left to it for a while. Called only on the actuator's thread.
 */
final class DriftReconciler implements AutoCloseable {
    private static final int REPAIRS_BEFORE_YIELDING = 2;
    private static final long MEMORY_NS = TimeUnit.MINUTES.toNanos(10);
    private static final int MAX_WATCHES = 16;

    /** Pods that appear together, as after a restart, get their turns this many to a period. */
    private static final int TURNS = 2000;

    /** A pod to whose cgroups nobody has written is read only this often. */
    private static final long TRUST_NS = TimeUnit.MINUTES.toNanos(10);

    /** The inputs from which the values in a pod's cgroups are calculated. */
    private record Basis(Allocation allocation, Node node, IdSet exclusive, PoolAssignment pools) {}

    /** What is remembered of a pod. */
    private static final class LastRead {
        long soundAtNs;
        long readAtNs;

        @Nullable
        Basis basis;

        LastRead(long soundAtNs) {
            this.soundAtNs = soundAtNs;
        }
    }

    /** What is remembered of a file that has drifted. */
    private static final class Conflict {
        @Nullable
        WriterWatch watch;

        int drifts;
        long sinceNs;
    }

    private final Backend backend;
    private final CgroupReconciler reconciler;
    private final Consumer<JournalEntry> journal;
    private final LongSupplier clockNs;
    private final EventSink events;
    private final Map<Path, Conflict> conflicts = new HashMap<>();
    private final Map<String, LastRead> lastReads = new HashMap<>();
    private final DirectoryWatch writes = new DirectoryWatch();
    private long scannedNs;

    DriftReconciler(
            Backend backend,
            CgroupReconciler reconciler,
            Consumer<JournalEntry> journal,
            LongSupplier clockNs,
            EventSink events) {
        this.clockNs = clockNs;
        scannedNs = clockNs.getAsLong();
        this.backend = backend;
        this.reconciler = reconciler;
        this.journal = journal;
        this.events = events;
    }

    /**
     * Reads back the pods that cannot wait for the next step. Returns whether the classes were read too, as they are
     * once a period.
     *
     * @param staying the pods whose cgroups should exist
     * @param stepNs how long it may be until the next step
     */
    boolean step(DesiredCgroups layout, List<Allocation> staying, long stepNs) {
        long nowNs = clockNs.getAsLong();
        long periodNs = layout.node().settings().cgroups().reconcilePeriod().toNanos();
        verifyPods(layout, staying, nowNs, periodNs, stepNs);
        if (nowNs + stepNs - scannedNs <= periodNs) {
            return false;
        }
        scannedNs = nowNs;
        forgetConflicts(conflict -> nowNs - conflict.sinceNs > MEMORY_NS);
        events.attempt(() -> verify(backend.knobs().classKnobs(layout), null, nowNs));
        events.attempt(() -> verify(backend.knobs().reservationKnobs(layout, journal), null, nowNs));
        return true;
    }

    private void verifyPods(DesiredCgroups layout, List<Allocation> staying, long nowNs, long periodNs, long stepNs) {
        int newcomers = 0;
        for (Allocation allocation : staying) {
            LastRead last = lastReads.get(allocation.uid());
            if (last == null) {
                last = new LastRead(nowNs - stepNs - newcomers++ * periodNs / TURNS);
                lastReads.put(allocation.uid(), last);
            }
            if (nowNs + stepNs - last.soundAtNs > periodNs) {
                last.soundAtNs = nowNs;
                LastRead due = last;
                events.attempt(() -> verify(layout, allocation, due, nowNs));
            }
        }
    }

    private void verify(DesiredCgroups layout, Allocation allocation, LastRead last, long nowNs) {
        // A watch on a cgroup does not tell of that cgroup's own removal.
        if (!backend.knobs().hasPlace(allocation)) {
            last.basis = null;
            reconciler.rewriteAll(layout);
            events.add(
                    Event.Kind.REPAIRED,
                    allocation.pod(),
                    "something else removed its cgroup, which has been made again");
            return;
        }
        var basis = new Basis(allocation, layout.node(), layout.exclusive(), layout.pools());
        if (basis.equals(last.basis) && nowNs - last.readAtNs < TRUST_NS && writes.isQuiet(allocation.uid())) {
            return;
        }
        last.basis = null;
        List<Knob> knobs = backend.knobs().knobs(allocation, layout);
        // What a kubelet's pod is due depends on its runtime too, so it is read every time.
        if (allocation.pod().origin().isOwn()) {
            writes.watch(
                    allocation.uid(),
                    knobs.stream()
                            .map(knob -> requireNonNull(knob.file().getParent()))
                            .collect(Collectors.toSet()));
        }
        verify(knobs, allocation.pod(), nowNs);
        last.basis = basis;
        last.readAtNs = nowNs;
    }

    /** Drops what is remembered of a workload that has gone. */
    void forget(String uid) {
        lastReads.remove(uid);
        writes.forget(uid);
    }

    private void verify(List<Knob> knobs, @Nullable Pod pod, long nowNs) {
        for (Knob knob : knobs) {
            KernelFiles.read(knob.file())
                    .filter(found -> !knob.accepted().contains(found))
                    .ifPresent(found -> answer(knob, found, pod, nowNs));
        }
    }

    private void answer(Knob knob, String found, @Nullable Pod pod, long nowNs) {
        Conflict conflict = conflicts.computeIfAbsent(knob.file(), this::open);
        if (conflict.drifts > REPAIRS_BEFORE_YIELDING) {
            return;
        }
        conflict.sinceNs = nowNs;
        if (++conflict.drifts > REPAIRS_BEFORE_YIELDING) {
            events.add(
                    Event.Kind.FAILED,
                    pod,
                    "%s has a rival writer: %s keeps setting it to %s, where %s is due. It is left alone for 10 minutes; stop that program from managing this cgroup"
                            .formatted(
                                    knob.file(),
                                    writer(conflict),
                                    found,
                                    knob.accepted().get(0)));
        } else {
            KernelError.unlessGone(knob.setter());
            events.add(
                    Event.Kind.REPAIRED,
                    pod,
                    "%s had drifted to %s, and is %s again"
                            .formatted(knob.file(), found, knob.accepted().get(0)));
        }
    }

    private Conflict open(Path file) {
        var conflict = new Conflict();
        if (conflicts.values().stream().filter(other -> other.watch != null).count() < MAX_WATCHES) {
            conflict.watch = WriterWatch.of(file).orElse(null);
        }
        return conflict;
    }

    private static String writer(Conflict conflict) {
        int pid = conflict.watch == null ? 0 : conflict.watch.lastWriter();
        return pid == 0
                ? "another program, such as a kubelet, systemd or tuned,"
                : ProcessStat.of(pid).map(ProcessStat::name).orElse("a process that has since ended") + " (pid " + pid
                        + ")";
    }

    private void forgetConflicts(Predicate<Conflict> which) {
        conflicts.values().stream().filter(which).forEach(conflict -> CloseHelper.close(conflict.watch));
        conflicts.values().removeIf(which);
    }

    @Override
    public void close() {
        forgetConflicts(any -> true);
        writes.close();
    }
}
