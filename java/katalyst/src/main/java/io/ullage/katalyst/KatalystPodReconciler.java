package io.ullage.katalyst;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import io.ullage.agent.AgentContext;
import io.ullage.agent.conductor.Verdict;
import io.ullage.agent.threads.DutyCycle;
import io.ullage.agent.threads.ThreadedRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Pod;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.agrona.CloseHelper;

/** Changes the conductor's pods, one change at a time, on a thread that may wait for each. */
final class KatalystPodReconciler implements AutoCloseable {
    private static final long SWEEP_NS = TimeUnit.SECONDS.toNanos(30);
    private static final long ABANDONED_NS = TimeUnit.MINUTES.toNanos(5);
    private static final long LIST_PERIOD_NS = TimeUnit.SECONDS.toNanos(1);
    private static final int AT_ONCE = 128;

    private final AgentContext agent;
    private final Worker thread = ThreadedRuntime.INSTANCE.worker("katalyst");
    private final DutyCycle sweeper;
    private final Map<String, Runnable> latest = new ConcurrentHashMap<>();
    private Map<String, Long> emptySinceNs = Map.of();
    private volatile long listedNs = System.nanoTime() - LIST_PERIOD_NS;

    /** @param sweeps whether to release the pods of which nothing has run for long, in case their removal was missed */
    KatalystPodReconciler(AgentContext agent, boolean sweeps) {
        this.agent = agent;
        sweeper = ThreadedRuntime.INSTANCE.dutyCycle("leftovers", this::sweep, agent.events()::addFailure);
        if (sweeps) {
            sweeper.start();
        }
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
     * For a whole list of pods, which makes any earlier one of its kind that is still waiting needless. However often
     * lists come, they are taken once a second, or before the next single change.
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

    Optional<Pod> find(String uid) {
        return agent.conductor().snapshot().withUid(uid).map(Allocation::pod);
    }

    /** By uid. */
    Map<String, Pod> present() {
        return agent.conductor().snapshot().allocations().stream()
                .collect(Collectors.toMap(Allocation::uid, Allocation::pod));
    }

    Verdict admit(Pod pod) {
        return agent.conductor().admit(pod, null).join();
    }

    /** Admits those that differ from what is there, and releases all that are not to stay. A refusal is only logged. */
    void replace(Collection<Pod> pods, Predicate<String> stays) {
        Map<String, Pod> present = present();
        inBulk(present.keySet().stream().filter(stays.negate()).toList(), agent.conductor()::release);
        inBulk(
                pods.stream().filter(pod -> !pod.equals(present.get(pod.uid()))).toList(),
                pod -> agent.conductor().admit(pod, null));
    }

    void release(String uid) {
        agent.conductor().release(uid).join();
    }

    private static <T> void inBulk(List<T> items, Function<T, CompletableFuture<?>> request) {
        Lists.partition(items, AT_ONCE)
                .forEach(some -> CompletableFuture.allOf(
                                some.stream().map(request).toArray(CompletableFuture<?>[]::new))
                        .join());
    }

    private long sweep(long nowNs) {
        Map<String, Long> before = emptySinceNs;
        emptySinceNs = agent.conductor().snapshot().allocations().stream()
                .map(Allocation::uid)
                .filter(uid -> !agent.pods().isPopulated(uid))
                .collect(Collectors.toMap(uid -> uid, uid -> before.getOrDefault(uid, nowNs)));
        Set<String> abandoned = Set.copyOf(Maps.filterValues(emptySinceNs, sinceNs -> nowNs - sinceNs > ABANDONED_NS)
                .keySet());
        submitList("leftovers", () -> replace(List.of(), uid -> !abandoned.contains(uid)));
        return nowNs + SWEEP_NS;
    }

    @Override
    public void close() {
        CloseHelper.closeAll(sweeper, thread);
    }
}
