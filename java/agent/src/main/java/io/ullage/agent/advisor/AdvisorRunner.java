package io.ullage.agent.advisor;

import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.sampling.SweepRates;
import io.ullage.agent.state.EventLog;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.Listeners;
import io.ullage.agent.threads.Worker;
import io.ullage.core.advisor.AdvisorCycle;
import io.ullage.core.advisor.CycleResult;
import io.ullage.core.advisor.MemoryAdvice;
import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.node.Node;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.sampling.PeriodGate;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Event;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.CgroupFiles;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Shows each second's sample to the policies, on the sampler's thread, and hands what they decide to those who act. */
public final class AdvisorRunner implements AutoCloseable {
    private static final long SAMPLE_PERIOD_MS = 1000;

    private final AgentRuntime runtime;
    private final Conductor conductor;
    private final Backend backend;

    private final EventLog events;
    private final Queue<WorkloadInfo> refused = new ConcurrentLinkedQueue<>();
    private final boolean observing;
    private final NodeSampleBuilder builder;
    private final AdvisorCycle cycle;
    private final PeriodGate gate = new PeriodGate();
    private final Listeners<NodeSample> samples = new Listeners<>();
    private final Listeners<CycleResult> rounds = new Listeners<>();
    private final Worker reclaiming;
    private final AtomicBoolean isReclaiming = new AtomicBoolean();
    private volatile @Nullable CycleResult latest;
    private volatile @Nullable IdSet unbound;
    private boolean hasRates;

    public AdvisorRunner(
            AgentRuntime runtime, Conductor conductor, Backend backend, EventLog events, boolean observing) {
        this.runtime = runtime;
        reclaiming = runtime.worker("reclaimer");

        this.conductor = conductor;
        this.backend = backend;
        this.events = events;
        this.observing = observing;
        builder = new NodeSampleBuilder(backend, runtime::now);
        cycle = new AdvisorCycle(events.recent().stream()
                .filter(event -> event.kind() == Event.Kind.EVICTED)
                .map(event -> event.time().toEpochMilli())
                .toList());
    }

    public Listeners<NodeSample> samples() {
        return samples;
    }

    public Listeners<CycleResult> rounds() {
        return rounds;
    }

    /** Returns nothing in the agent's first second. */
    public Optional<CycleResult> latest() {
        return Optional.ofNullable(latest);
    }

    public boolean isObserving() {
        return observing;
    }

    public void take(SweepRates rates) {
        if (hasRates && gate.isDue(TimeUnit.NANOSECONDS.toMillis(rates.atNs()), SAMPLE_PERIOD_MS)) {
            NodeSampleBuilder.SampleWithAllocations sampled = builder.build(rates);
            samples.publish(sampled.sample());
            // An agent that was held still between the sweep and now has nothing to go by.
            Settings settings = rates.snapshot().settings();
            if (TimeUnit.NANOSECONDS.toMillis(runtime.nowNs() - sampled.atNs()) < AdvisorCycle.maxAgeMs(settings)) {
                Stream.generate(refused::poll).takeWhile(Objects::nonNull).forEach(cycle::refused);
                cycle.next(sampled.sample(), settings, rates.snapshot().paused())
                        .ifPresent(round -> act(round, sampled, rates.snapshot().node()));
            }
        }
        hasRates = true;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A failure is logged, and counts as a refusal.
    private void act(CycleResult round, NodeSampleBuilder.SampleWithAllocations sampled, Node node) {
        latest = round;
        round.events().forEach(note -> events.add(observing ? note.unapplied() : note));
        conductor.follow(round.advice());
        EvictionDecision.Victim victim = round.decision().victim();
        if (victim != null) {

            conductor
                    .evict(victim.toEviction(sampled.of(victim.workload())))
                    .exceptionally(error -> {
                        events.addFailure(error);
                        return false;
                    })
                    .thenAccept(goes -> {
                        if (!goes) {
                            refused.add(victim.workload());
                        }
                    });
        }
        adviseMemory(round.advice().memory(), sampled, node);
        rounds.publish(round);
    }

    /** Reclaim can block for long. Advice that comes meanwhile is dropped, since more will follow. */
    private void adviseMemory(MemoryAdvice advice, NodeSampleBuilder.SampleWithAllocations sampled, Node node) {
        boolean binds = node.settings().advisor().memory().bindBatch();
        if ((binds || unbound != null || !advice.reclaims().isEmpty()) && isReclaiming.compareAndSet(false, true)) {
            reclaiming.execute(() -> {
                if (binds || unbound != null) {
                    IdSet left = node.memoryNodes().minus(advice.avoidedNodes());
                    unbound = advice.avoidedNodes().isEmpty() ? null : node.memoryNodes();
                    events.attempt(() -> backend.controls().bindTo(left.isEmpty() ? node.memoryNodes() : left));
                }
                advice.reclaims()
                        .forEach(reclaim -> events.attempt(() -> backend.workloads()
                                .cgroup(sampled.of(reclaim.workload()))
                                .filter(unused -> backend.limitsCgroups())
                                .ifPresent(cgroup -> CgroupFiles.reclaim(cgroup, reclaim.bytes(), reclaim.cold()))));
                isReclaiming.set(false);
            });
        }
    }

    @Override
    public void close() {
        reclaiming.close();
        Optional.ofNullable(unbound).ifPresent(backend.controls()::bindTo);
    }
}
