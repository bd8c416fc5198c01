package io.ullage.core.counsel;

import static java.util.Objects.requireNonNull;

import io.ullage.core.advice.Advice;
import io.ullage.core.advice.Advisor;
import io.ullage.core.advice.Pool;
import io.ullage.core.eviction.EvictionManager;
import io.ullage.core.eviction.Ruling;
import io.ullage.core.eviction.Situation;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.scene.Ground;
import io.ullage.core.scene.Note;
import io.ullage.core.scene.Pace;
import io.ullage.core.scene.Scene;
import io.ullage.core.scene.Tenant;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Event;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Runs the advisor and eviction over a stream of scenes. The same scenes give the same rounds. For one thread. */
public final class Counsel {
    private static final int GAP_PERIODS = 3;

    private final Advisor advisor = new Advisor();
    private final EvictionManager manager = new EvictionManager();
    private final Pace pace = new Pace();
    private final List<Long> pastEvictionsUnixMs;
    private @Nullable Round last;
    private List<Pool> told = List.of();

    /** @param pastEvictionsUnixMs oldest first */
    public Counsel(List<Long> pastEvictionsUnixMs) {
        this.pastEvictionsUnixMs = pastEvictionsUnixMs;
    }

    /** How old a scene may be, or how far from the one before, and still be acted on. */
    public static long patienceMs(Settings settings) {
        return GAP_PERIODS
                * Math.max(
                        settings.advisor().period().toMillis(),
                        settings.sampleInterval().toMillis());
    }

    /** Whoever was asked to evict a victim has refused. */
    public void refused(Tenant victim) {
        manager.refused(victim, requireNonNull(last).scene().atMs());
    }

    /** Empty if no round is due. */
    public Optional<Round> next(Scene scene, Settings settings) {
        if (!pace.isDue(scene.atMs(), settings.advisor().period().toMillis())) {
            return Optional.empty();
        }
        long elapsedMs = last == null ? 0 : scene.atMs() - last.scene().atMs();
        if (last == null) {
            pastEvictionsUnixMs.forEach(unixMs -> manager.recall(scene.atMs() - Math.max(0, scene.unixMs() - unixMs)));
        } else if (elapsedMs < 0 || elapsedMs > patienceMs(settings)) {
            manager.forgetReadings(scene.atMs());
            elapsedMs = settings.advisor().period().toMillis();
        }
        Advisor.Plan plan = advisor.plan(scene, elapsedMs, settings.advisor());
        Ruling ruling =
                manager.next(new Situation(scene, plan.standings(), plan.pools(), plan.reclaim()), settings.eviction());
        Advice advice = advisor.advise(
                scene, plan, ruling.squeeze().cpus(), ruling.squeeze().pageCache(), elapsedMs, settings.advisor());

        List<Note> notes = new ArrayList<>(ruling.notes());
        tellOfPools(plan, scene.ground()).ifPresent(notes::add);
        advice.memory().reclaims().stream()
                .filter(reclaim -> !reclaim.cold())
                .forEach(reclaim -> notes.add(new Note(
                        Event.Kind.SQUEEZED,
                        reclaim.tenant().name(),
                        "it gives up " + Amounts.bytes(reclaim.bytes()) + " of page cache: " + reclaim.reason())));
        IdSet avoided = advice.memory().avoidedNodes();
        if (!avoided.equals(last == null ? IdSet.EMPTY : last.advice().memory().avoidedNodes())) {
            notes.add(
                    avoided.isEmpty()
                            ? new Note(Event.Kind.RELAXED, null, "batch may take memory from any NUMA node")
                            : new Note(
                                    Event.Kind.SQUEEZED,
                                    null,
                                    "batch is kept off NUMA node " + avoided + ", which is short of memory"));
        }
        last = new Round(scene, advice, ruling, notes);
        return Optional.of(last);
    }

    /** One pool that has all the shared CPUs is nothing to tell of. */
    private Optional<Note> tellOfPools(Advisor.Plan plan, Ground ground) {
        List<Pool> divided = plan.pools().values().stream()
                .filter(pool -> !pool.cpus().equals(ground.shared()))
                .toList();
        List<Pool> places = divided.stream()
                .map(pool -> new Pool(pool.name(), pool.cpus(), 0))
                .toList();
        if (places.equals(told)) {
            return Optional.empty();
        }
        told = places;
        return Optional.of(new Note(
                Event.Kind.ADVISED,
                null,
                divided.isEmpty()
                        ? "services share all their CPUs again"
                        : divided.stream()
                                .map(pool -> "pool %s has CPUs %s for a demand of %s"
                                        .formatted(pool.name(), pool.cpus(), Amounts.cpu(pool.estimateMillis())))
                                .collect(Collectors.joining("; "))));
    }
}
