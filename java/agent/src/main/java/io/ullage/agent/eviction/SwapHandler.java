package io.ullage.agent.eviction;

import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.eviction.SwapPolicy;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * Holds jobs in swap while the services need their memory, and lets them run on afterwards. Called only on the
 * conductor's thread.
 */
final class SwapHandler {
    private static final long WINDOW_NS = TimeUnit.MILLISECONDS.toNanos(200);

    /** For how many windows a shortage may fail to shrink while there is reserve left. */
    private static final int MAX_LOSING_WINDOWS = 25;

    /** Room must last this long, so that a job is not brought in only to go out again. */
    private static final long STEADY_NS = TimeUnit.SECONDS.toNanos(2);

    private static final double PEAK_DECAY_NS = 3600e9;

    private static final class Held {
        final Allocation job;
        final String reason;
        long swappedBytes;
        boolean logged;
        boolean exhausted;
        long crowdedNs;

        Held(Allocation job, String reason, long nowNs) {
            this.job = job;
            this.reason = reason;
            crowdedNs = nowNs;
        }
    }

    private final MemoryContext context;
    private final Predicate<String> isLeaving;
    private final Map<String, Held> held = new LinkedHashMap<>();
    private final Set<String> unswappable = new HashSet<>();
    private boolean busy;
    private double peakLoanBytes;
    private long steppedNs;
    private long windowNs;
    private long windowShortageBytes;
    private int losingWindows;

    SwapHandler(MemoryContext context, Predicate<String> isLeaving) {
        this.context = context;
        this.isLeaving = isLeaving;
        steppedNs = context.nowNs();
        windowNs = steppedNs;
    }

    void step(MemoryLoan loan) {
        long nowNs = context.nowNs();
        peakLoanBytes = Math.max((double) loan.bytes(), peakLoanBytes * Math.exp((steppedNs - nowNs) / PEAK_DECAY_NS));
        steppedNs = nowNs;
        held.keySet().removeIf(isLeaving); // The evictor thaws them.
        if (nowNs - windowNs >= WINDOW_NS) {
            boolean losing = isAtWork() && loan.shortageBytes() > 0 && loan.shortageBytes() >= windowShortageBytes;
            losingWindows = losing ? losingWindows + 1 : 0;
            windowNs = nowNs;
            windowShortageBytes = loan.shortageBytes();
        }
        long heldBytes =
                held.values().stream().mapToLong(job -> job.swappedBytes).sum();
        for (Held job : held.values()) {
            job.crowdedNs = SwapPolicy.hasRoomToResume(loan, heldBytes - job.swappedBytes) ? job.crowdedNs : nowNs;
        }
        if (busy) {
            return;
        }
        if (loan.callsForSwap()) {
            held.values().stream().filter(job -> !job.exhausted).findFirst().ifPresent(job -> swapOut(job, loan));
        } else {
            held.values().stream()
                    .filter(job -> nowNs - job.crowdedNs >= STEADY_NS)
                    .max(Comparator.comparingInt(job -> job.job.pod().priority()))
                    .ifPresent(this::resume);
        }
    }

    private boolean isAtWork() {
        return busy || held.values().stream().anyMatch(job -> !job.exhausted);
    }

    /** A held job goes out whole before the next is held, so that as few as possible lose time. */
    boolean canTakeAnother(MemoryLoan loan) {
        return context.memory().canSwap() && loan.callsForSwap() && !isAtWork();
    }

    /** Returns whether swap is relieving the shortage fast enough for no job to have to end. */
    boolean keepsUp(MemoryLoan loan) {
        return isAtWork() && loan.callsForSwap() && losingWindows < (loan.isReserveSpent() ? 1 : MAX_LOSING_WINDOWS);
    }

    /** Returns whether one of them could be held. */
    boolean holdOneOf(List<JobFootprint> jobs, MemoryLoan loan) {
        Optional<JobFootprint> choice = SwapPolicy.choose(
                loan,
                (long) peakLoanBytes,
                jobs.stream()
                        .filter(job -> !held.containsKey(job.job().uid())
                                && !unswappable.contains(job.job().uid()))
                        .toList());
        choice.ifPresent(chosen -> {
            var job = new Held(chosen.job(), loan.describe(), context.nowNs());
            held.put(chosen.job().uid(), job);
            windowNs = context.nowNs();
            windowShortageBytes = loan.shortageBytes() > 0 ? loan.shortageBytes() : Long.MAX_VALUE;
            swapOut(job, loan);
        });
        return choice.isPresent();
    }

    private void swapOut(Held job, MemoryLoan loan) {
        busy = true;
        long bytes = Math.max(MemoryLending.FLOOR_BYTES, Math.min(loan.expectedExcessBytes(), loan.reserveBytes() / 2));
        context.whenDone(context.memory().swapOut(job.job, bytes), step -> {
            busy = false;
            job.exhausted = step == null || !step.progressed();
            job.swappedBytes = step == null ? job.swappedBytes : step.swappedBytes();
            if (!job.logged && job.swappedBytes > 0 && !job.exhausted) {
                job.logged = true;
                context.log(Event.Kind.SWAPPED, job.job, "it is held in swap until there is room: " + job.reason);
            } else if (!job.logged && job.exhausted && held.containsKey(job.job.uid())) {
                unswappable.add(job.job.uid());
                resume(job);
            }
        });
    }

    /** If that fails, the job stays held and it is tried again. */
    private void resume(Held job) {
        busy = true;
        context.whenDone(context.memory().resume(job.job).thenApply(unused -> job), resumed -> {
            busy = false;
            job.crowdedNs = context.nowNs();
            if (resumed != null && held.remove(job.job.uid(), job) && job.logged) {
                context.log(
                        Event.Kind.RESUMED,
                        job.job,
                        "there is room for the " + Amounts.bytes(job.swappedBytes) + " that it has in swap");
            }
        });
    }

    void forget(String uid) {
        held.remove(uid);
        unswappable.remove(uid);
    }
}
