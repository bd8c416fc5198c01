package io.ullage.katalyst;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import io.ullage.agent.AgentContext;
import io.ullage.agent.pods.AllocationReconciler;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.core.workload.Pod;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.agrona.CloseHelper;

/** Applies Katalyst's calls and lists of pods in order, on a thread that may wait for the conductor. */
final class KatalystPodReconciler implements AutoCloseable {
    private static final long SWEEP_NS = TimeUnit.SECONDS.toNanos(30);
    private static final Duration ABANDONED = Duration.ofMinutes(5);
    private static final long LIST_PERIOD_NS = TimeUnit.SECONDS.toNanos(1);
    private static final int AT_ONCE = 128;

    private final AgentContext agent;
    private final AllocationReconciler allocations;
    private final Worker thread = ThreadedRuntime.INSTANCE.worker("katalyst");
    private final DutyCycle sweeper;
    private final Map<String, Runnable> latest = new ConcurrentHashMap<>();
    private volatile long listedNs = System.nanoTime() - LIST_PERIOD_NS;

    /** @param releasesEmpty true to release a pod that has had no process for long, in case its removal was missed */
    KatalystPodReconciler(AgentContext agent, boolean releasesEmpty) {
        this.agent = agent;
        allocations = AllocationReconciler.of(agent.conductor(), agent.events()::addFailure);
        sweeper = ThreadedRuntime.INSTANCE.dutyCycle(
                "leftovers",
                nowNs -> {
                    allocations.sweep(
                            nowNs, uid -> releasesEmpty && !agent.pods().isPopulated(uid), ABANDONED);
                    return nowNs + SWEEP_NS;
                },
                agent.events()::addFailure);
        sweeper.start();
    }

    <T> CompletableFuture<T> change(Supplier<T> work) {
        return CompletableFuture.supplyAsync(
                () -> {
                    applyLists();
                    return work.get();
                },
                thread);
    }

    /**
     * Queues the work for a whole list of pods, in place of any of the same kind that is still waiting. However often
     * lists come, they are applied once a second, or before the next single change.
     */
    void submitList(String kind, Runnable work) {
        if (latest.put(kind, work) == null) {
            CompletableFuture.delayedExecutor(
                            listedNs + LIST_PERIOD_NS - System.nanoTime(), TimeUnit.NANOSECONDS, thread)
                    .execute(this::applyLists);
        }
    }

    private void applyLists() {
        for (String kind : List.copyOf(latest.keySet())) {
            listedNs = System.nanoTime();
            agent.events().attempt(requireNonNull(latest.remove(kind)));
        }
    }

    AllocationReconciler allocations() {
        return allocations;
    }

    /** Admits the pods that have changed, and releases all that are not to stay. A refusal is only logged. */
    void replace(Collection<Pod> pods, Predicate<String> stays) {
        Map<String, Pod> present = allocations.present().collect(Collectors.toMap(Pod::uid, pod -> pod));
        inBulk(present.keySet().stream().filter(stays.negate()).toList(), allocations::release);
        inBulk(
                pods.stream().filter(pod -> !pod.equals(present.get(pod.uid()))).toList(),
                pod -> allocations.admit(pod, false));
    }

    private static <T> void inBulk(List<T> items, Function<T, CompletableFuture<?>> request) {
        Lists.partition(items, AT_ONCE)
                .forEach(some -> CompletableFuture.allOf(
                                some.stream().map(request).toArray(CompletableFuture<?>[]::new))
                        .join());
    }

    @Override
    public void close() {
        CloseHelper.closeAll(sweeper, thread);
    }
}
