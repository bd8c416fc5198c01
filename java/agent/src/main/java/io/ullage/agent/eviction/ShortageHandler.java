package io.ullage.agent.eviction;

import io.ullage.core.eviction.Eviction;
import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.eviction.MemoryVictimSelector;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Release;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * Takes back the memory that a lower cap could not: by asking the kernel to drop what it can, then by swap, and last by
 * ending jobs. Each step rests on a reading that was taken after the step before. Called only on the conductor's
 * thread.
 */
public final class ShortageHandler {
    private static final long PROBE_HOLDS_NS = TimeUnit.SECONDS.toNanos(2);

    /** How long a probe is waited for, if even its best result would leave an urgent shortage, and otherwise. */
    private static final long HURRIED_PROBE_NS = TimeUnit.MILLISECONDS.toNanos(50);

    private static final long USUAL_PROBE_NS = TimeUnit.SECONDS.toNanos(2);
    private static final long EXIT_WAIT_NS = TimeUnit.SECONDS.toNanos(1);
    private static final long VAIN_NS = TimeUnit.SECONDS.toNanos(1);

    private final MemoryContext context;
    private final EvictionCoordinator coordinator;
    private final SwapHandler swap;
    private final StrandedMemoryReporter stranded;
    private boolean measuring;
    private boolean probing;

    /** When the probe began, or, once it is over, when it ended. */
    private long probedNs;

    private long exitingSinceNs;
    private long vainNs;
    private long vainShortageBytes;

    public ShortageHandler(MemoryContext context, EvictionCoordinator coordinator) {
        this.context = context;
        this.coordinator = coordinator;
        swap = new SwapHandler(context, coordinator::isLeaving);
        stranded = new StrandedMemoryReporter(context);
        long longAgoNs = context.nowNs() - TimeUnit.MINUTES.toNanos(1);
        probedNs = longAgoNs;
        exitingSinceNs = longAgoNs;
        vainNs = longAgoNs;
    }

    /** @param readNs when the loan's reading began */
    public void step(MemoryLoan loan, long readNs) {
        swap.step(loan);
        stranded.step();
        if (readNs - coordinator.lastExitNs() <= 0 || (!probing && readNs - probedNs <= 0)) {
            return;
        }
        if (loan.isUrgent()) {
            coordinator.hurry();
        }
        if (measuring || !(needsVictim(loan) || needsSwap(loan)) || wasInVain(loan)) {
            return;
        }
        long sinceProbeNs = context.nowNs() - probedNs;
        if (!probing && sinceProbeNs > PROBE_HOLDS_NS && isInDoubt(loan)) {
            probe(loan);
        } else if (!probing || sinceProbeNs > probeTimeoutNs(loan)) {
            measure();
        }
    }

    private boolean needsVictim(MemoryLoan loan) {
        return loan.shortageBytes() > coordinator.returningBytes() && !swap.keepsUp(loan);
    }

    private boolean needsSwap(MemoryLoan loan) {
        return swap.canTakeAnother(loan) && loan.expectedExcessBytes() > coordinator.returningBytes();
    }

    /** A shortage that no job can relieve is looked at again when it has grown, and otherwise once a second. */
    private boolean wasInVain(MemoryLoan loan) {
        long margin = vainShortageBytes > 0 ? loan.reserveBytes() / 4 : 0;
        return context.nowNs() - vainNs < VAIN_NS && loan.shortageBytes() <= vainShortageBytes + margin;
    }

    private static boolean isInDoubt(MemoryLoan loan) {
        return loan.shortageBytes() > 0
                && Math.max(loan.doubtfulBytes(), loan.batch().shared()) > loan.reserveBytes() / 8;
    }

    private static long probeTimeoutNs(MemoryLoan loan) {
        return loan.isUrgent() && loan.shortageBytes() > loan.doubtfulBytes() ? HURRIED_PROBE_NS : USUAL_PROBE_NS;
    }

    /** Where there is swap, a reclaim would push out jobs that are running. Holding one reclaims from it anyway. */
    private void probe(MemoryLoan loan) {
        probing = true;
        probedNs = context.nowNs();
        boolean reclaim = loan.batch().doubtful() > loan.reserveBytes() / 8 && !swap.canTakeAnother(loan);
        context.whenDone(context.memory().probe(context.jobs().get(), reclaim), unused -> {
            probing = false;
            probedNs = context.nowNs();
        });
    }

    private void measure() {
        measuring = true;
        long startNs = context.nowNs();
        context.whenDone(context.memory().measure(context.jobs().get()), measured -> {
            measuring = false;
            if (measured != null && coordinator.lastExitNs() - startNs <= 0) {
                decide(context.loan().get(), candidatesAmong(measured));
            }
        });
    }

    private List<JobFootprint> candidatesAmong(List<JobFootprint> measured) {
        Map<String, Long> generations =
                context.jobs().get().stream().collect(Collectors.toMap(Allocation::uid, Allocation::generation));
        return measured.stream()
                .filter(job -> Objects.equals(
                                generations.get(job.job().uid()), job.job().generation())
                        && coordinator.isCandidate(job.job().uid()))
                .map(job -> coordinator.isLeaving(job.job().uid()) ? job.leaving() : job)
                .toList();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The coordinator logs the outcome, and remembers a refusal.
    private void decide(MemoryLoan loan, List<JobFootprint> jobs) {
        if (awaitsExit(loan, jobs) || (needsSwap(loan) && swap.holdOneOf(jobs, loan))) {
            return;
        }
        boolean needsVictim = needsVictim(loan);
        List<Eviction> evictions =
                needsVictim ? MemoryVictimSelector.select(loan, coordinator.returningBytes(), jobs) : List.of();
        evictions.forEach(coordinator::evict);
        if (evictions.isEmpty()) {
            vainNs = context.nowNs();
            vainShortageBytes = needsVictim ? loan.shortageBytes() : 0;
        }
        if (evictions.isEmpty() && needsVictim) {
            stranded.nameHolders(jobs);
        }
    }

    /** A job that is exiting by itself holds its memory until it has had a CPU. Nobody else dies for that. */
    private boolean awaitsExit(MemoryLoan loan, List<JobFootprint> jobs) {
        long exitingBytes = jobs.stream()
                .filter(job -> job.state() == JobFootprint.State.EXITING)
                .mapToLong(JobFootprint::freedBytes)
                .sum();
        if (exitingBytes < Math.max(MemoryLending.FLOOR_BYTES, loan.shortageBytes() / 2)) {
            return false;
        }
        if (context.nowNs() - exitingSinceNs > 10 * EXIT_WAIT_NS) {
            exitingSinceNs = context.nowNs();
        }
        return isAwaitingExit();
    }

    private boolean isAwaitingExit() {
        return context.nowNs() - exitingSinceNs < EXIT_WAIT_NS;
    }

    public CpuBoost boost() {
        return isAwaitingExit() && context.loan().get().shortageBytes() > 0 ? CpuBoost.EXIT : coordinator.boost();
    }

    public void onRelease(Release release) {
        if (release.allocation().isBatch()) {
            swap.forget(release.allocation().uid());
            stranded.onRelease(release);
        }
    }

    /** Returns the shared memory that batch has left behind, or is known to be about to. Any thread may call it. */
    public long strandedBytes() {
        return stranded.bytes();
    }
}
