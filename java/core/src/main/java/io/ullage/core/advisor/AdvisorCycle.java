package io.ullage.core.advisor;

import static java.util.Objects.requireNonNull;

import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.eviction.EvictionInput;
import io.ullage.core.eviction.EvictionManager;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.nodesample.WorkloadInfo;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.sampling.PeriodGate;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Runs the advisor and eviction over a stream of samples. The same samples give the same results. For one thread. */
public final class AdvisorCycle {
    private static final int GAP_PERIODS = 3;

    private final Advisor advisor = new Advisor();
    private final EvictionManager manager = new EvictionManager();
    private final PeriodGate gate = new PeriodGate();
    private final List<Long> pastEvictionsUnixMs;
    private @Nullable CycleResult last;
    private List<Pool> logged = List.of();

    /** @param pastEvictionsUnixMs oldest first */
    public AdvisorCycle(List<Long> pastEvictionsUnixMs) {
        this.pastEvictionsUnixMs = pastEvictionsUnixMs;
    }

    /** How old a sample may be, or how far from the one before, and still be acted on. */
    public static long maxAgeMs(Settings settings) {
        return GAP_PERIODS
                * Math.max(
                        settings.advisor().period().toMillis(),
                        settings.sampleInterval().toMillis());
    }

    /** Whoever was asked to evict a victim has refused. */
    public void refused(WorkloadInfo victim) {
        manager.refused(victim, requireNonNull(last).sample().atMs());
    }

    /** Empty if no round is due. */
    public Optional<CycleResult> next(NodeSample sample, Settings settings) {
        return next(sample, settings, false);
    }

    /** The same, on a node whose lending may be paused. */
    public Optional<CycleResult> next(NodeSample sample, Settings settings, boolean paused) {
        if (!gate.isDue(sample.atMs(), settings.advisor().period().toMillis())) {
            return Optional.empty();
        }
        long elapsedMs = last == null ? 0 : sample.atMs() - last.sample().atMs();
        if (last == null) {
            pastEvictionsUnixMs.forEach(
                    unixMs -> manager.recall(sample.atMs() - Math.max(0, sample.unixMs() - unixMs)));
        } else if (elapsedMs < 0 || elapsedMs > maxAgeMs(settings)) {
            manager.forgetReadings(sample.atMs());
            elapsedMs = settings.advisor().period().toMillis();
        }
        Advisor.Plan plan = advisor.plan(sample, elapsedMs, settings.advisor());
        EvictionDecision decision = manager.next(
                new EvictionInput(sample, plan.estimates(), plan.pools(), plan.reclaim()), settings.eviction(), paused);
        Advice advice = advisor.advise(
                sample, plan, decision.squeeze().cpus(), decision.squeeze().pageCache(), elapsedMs, settings.advisor());

        List<PendingEvent> events = new ArrayList<>(decision.events());
        describePools(plan, sample.resources()).ifPresent(events::add);
        advice.memory().reclaims().stream()
                .filter(reclaim -> !reclaim.cold())
                .forEach(reclaim -> events.add(new PendingEvent(
                        Event.Kind.SQUEEZED,
                        reclaim.workload().name(),
                        "it gives up " + Amounts.bytes(reclaim.bytes()) + " of page cache: " + reclaim.reason())));
        IdSet avoided = advice.memory().avoidedNodes();
        if (!avoided.equals(last == null ? IdSet.EMPTY : last.advice().memory().avoidedNodes())) {
            String keptOff = "batch is kept off NUMA node " + avoided + ", which is short of memory";
            events.add(
                    avoided.isEmpty()
                            ? new PendingEvent(Event.Kind.RELAXED, null, "batch may take memory from any NUMA node")
                            : new PendingEvent(Event.Kind.SQUEEZED, null, keptOff));
        }
        last = new CycleResult(sample, advice, decision, events);
        return Optional.of(last);
    }

    /** One pool that has all the shared CPUs is not worth an event. */
    private Optional<PendingEvent> describePools(Advisor.Plan plan, NodeResources resources) {
        List<Pool> divided = plan.pools().values().stream()
                .filter(pool -> !pool.cpus().equals(resources.shared()))
                .toList();
        List<Pool> places = divided.stream()
                .map(pool -> new Pool(pool.name(), pool.cpus(), 0))
                .toList();
        if (places.equals(logged)) {
            return Optional.empty();
        }
        logged = places;
        String reason = divided.isEmpty()
                ? "services share all their CPUs again"
                : divided.stream()
                        .map(pool -> "pool %s has CPUs %s for a demand of %s"
                                .formatted(pool.name(), pool.cpus(), Amounts.cpu(pool.estimateMillicores())))
                        .collect(Collectors.joining("; "));
        return Optional.of(new PendingEvent(Event.Kind.ADVISED, null, reason));
    }
}
