package io.ullage.agent.eviction;

import static io.ullage.core.quantity.Amounts.MIB;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.eviction.Eviction;
import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryEstimator;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.cgroup.CgroupSwapper;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** The real lending policy, handlers and coordinator, on a model of 1,000 MiB with a reserve of 40. */
class ShortageHandlerTest implements BatchMemory, Evictor {
    private static final class Job {
        final Allocation allocation;
        long resident;
        long swapped;
        long dentries;
        boolean held;
        boolean locked;

        Job(String name, long mib) {
            allocation = ManualThread.job(name);
            resident = mib * MIB;
        }

        MemoryAccount account() {
            return new MemoryAccount(
                    resident + dentries, resident + dentries, 0, dentries, 0, resident, swapped, 0, 0, 0, 0);
        }
    }

    private final ManualThread thread = new ManualThread();
    private final MemoryLending lending = new MemoryLending(1000 * MIB, 40 * MIB, true);
    private final Map<String, Job> jobs = new LinkedHashMap<>();
    private final EvictionCoordinator coordinator =
            new EvictionCoordinator(this, this, () -> thread.nowNs, thread, thread, (eviction, exited) -> {});
    private final List<String> signals = new ArrayList<>();
    private long services = 100 * MIB;
    private long swapFree;
    private long swapPerStep = Long.MAX_VALUE;
    private int measurements;
    private MemoryLoan loan = lending.opening(reading());
    private final ShortageHandler handler = new ShortageHandler(
            new MemoryContext(
                    this,
                    () -> jobs.values().stream().map(job -> job.allocation).toList(),
                    () -> loan,
                    () -> thread.nowNs,
                    thread,
                    thread),
            coordinator);

    private Job start(String name, long mib) {
        jobs.put(name, new Job(name, mib));
        pass(30_000, 0);
        return jobs.get(name);
    }

    private MemoryLending.Reading reading() {
        MemoryAccount batch = jobs.values().stream().map(Job::account).reduce(MemoryAccount.NONE, MemoryAccount::plus);
        return new MemoryLending.Reading(
                new MemoryEstimator.Estimate(MemoryAccount.ofHeap(services), 0, batch), 0, swapFree, 10_000_000);
    }

    private void pass(long millis, long servicesMibPerSecond) {
        thread.pass(millis, () -> {
            services += servicesMibPerSecond * MIB / 100;
            loan = lending.next(loan, reading());
            handler.step(loan, thread.nowNs);
            coordinator.step();
        });
    }

    @Test
    void smallJobsDoNotDieBeforeTheLargeOne() {
        start("small", 14);
        start("medium", 29);
        start("large", 600);
        pass(3000, 200);
        assertThat(thread.log).containsExactly("evicted large");
    }

    @Test
    void aVictimIsWarnedWhileThereIsTimeAndKilledWhenThereIsNone() {
        start("deaf", 840);
        pass(3000, 10);
        pass(1500, 0);
        assertThat(signals).containsExactly("TERM deaf");
        pass(300, 100);
        assertThat(signals).containsExactly("TERM deaf", "KILL deaf");
        assertThat(thread.log).containsExactly("evicted deaf");
    }

    @Test
    void whatTheKernelCanDropEndsNobody() {
        start("finder", 100).dentries = 600 * MIB;
        pass(3000, 200);
        assertThat(thread.log).isEmpty();
    }

    @Test
    void aJobWaitsInSwapAndRunsOnWhenThereIsRoom() {
        swapFree = 2000 * MIB;
        Job job = start("job", 700);
        pass(5000, 100);
        pass(10_000, 0);
        assertThat(job.held).isTrue();
        assertThat(loan.shortageBytes()).isZero();
        pass(5000, -100);
        pass(3000, 0);
        assertThat(job.held).isFalse();
        assertThat(thread.log).containsExactly("swapped job", "resumed job");
    }

    @Test
    void aJobEndsIfSwapCannotKeepUp() {
        swapFree = 2000 * MIB;
        swapPerStep = MIB / 10;
        start("job", 700);
        pass(5000, 100);
        assertThat(thread.log).containsExactly("swapped job", "evicted job");
    }

    @Test
    void aJobThatCannotBeSwappedIsNotLeftFrozen() {
        swapFree = 2000 * MIB;
        Job job = start("job", 700);
        job.locked = true;
        pass(1200, 100);
        pass(1000, 0);
        assertThat(measurements).as("it was tried").isPositive();
        assertThat(job.held).isFalse();
        assertThat(thread.log).isEmpty();
    }

    @Test
    void aShortageThatNoJobCanRelieveIsLookedAtOnceASecond() {
        coordinator.evict(Eviction.of(start("undying", 800).allocation, Eviction.Cause.SHORTAGE, "")
                .withoutGrace());
        services += 200 * MIB;
        pass(10_000, 0);
        assertThat(measurements).isBetween(9, 11);
    }

    @Override
    public CompletableFuture<Outcome> evict(Eviction eviction) {
        String name = eviction.victim().uid();
        signals.add((eviction.grace().isZero() ? "KILL " : "TERM ") + name);
        if (!name.equals("undying") && (eviction.grace().isZero() || !name.equals("deaf"))) {
            jobs.remove(name);
        }
        return completedFuture(new Outcome(Result.BEGUN, ""));
    }

    @Override
    public CompletableFuture<Progress> check(Eviction eviction) {
        return completedFuture(jobs.containsKey(eviction.victim().uid()) ? Progress.WAITING : Progress.EXITED);
    }

    @Override
    public CompletableFuture<List<JobFootprint>> measure(List<Allocation> unused) {
        measurements++;
        return completedFuture(jobs.values().stream()
                .map(job -> new JobFootprint(
                        job.allocation, job.account(), job.account().frees(0), 0, JobFootprint.State.RUNNING))
                .toList());
    }

    @Override
    public CompletableFuture<?> probe(List<Allocation> unused, boolean reclaim) {
        jobs.values().forEach(job -> job.dentries = reclaim ? 0 : job.dentries);
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<List<String>> nameShared() {
        return completedFuture(List.of());
    }

    @Override
    public boolean canSwap() {
        return true;
    }

    @Override
    public CompletableFuture<CgroupSwapper.Step> swapOut(Allocation allocation, long bytes) {
        Job job = jobs.get(allocation.uid());
        long moved = job.locked ? 0 : Math.min(Math.min(bytes, swapPerStep), job.resident);
        job.held = true;
        job.resident -= moved;
        job.swapped += moved;
        return completedFuture(new CgroupSwapper.Step(moved > 0, job.swapped));
    }

    @Override
    public CompletableFuture<?> resume(Allocation allocation) {
        Job job = jobs.get(allocation.uid());
        job.held = false;
        job.resident += job.swapped;
        job.swapped = 0;
        return completedFuture(null);
    }
}
