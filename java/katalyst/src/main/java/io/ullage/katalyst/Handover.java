package io.ullage.katalyst;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import io.ullage.agent.Engine;
import io.ullage.agent.lifecycle.Evictions;
import io.ullage.agent.state.EventLog;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The victims that wait for Katalyst's manager to ask for them. One that is still there after a minute was refused. */
final class Handover implements Evictions {
    private static final int PATIENCE_S = 60;

    record Victim(
            Allocation allocation, Cause cause, String reason, AtomicBoolean told, CompletableFuture<Boolean> gone) {}

    private final Map<String, Victim> victims = new ConcurrentHashMap<>();
    private volatile @Nullable EventLog events;

    void start(Engine engine) {
        events = engine.events();
        engine.conductor()
                .changes()
                .subscribe(snapshot -> victims.forEach((uid, victim) -> {
                    if (snapshot.withUid(uid).isEmpty()) {
                        victim.gone().complete(true);
                    }
                }));
    }

    @Override
    public CompletableFuture<Boolean> evict(Allocation allocation, Cause cause, String reason) {
        EventLog log = events;
        if (log == null) {
            return CompletableFuture.completedFuture(false);
        }
        Victim victim = victims.computeIfAbsent(
                allocation.uid(),
                unused -> new Victim(allocation, cause, reason, new AtomicBoolean(), new CompletableFuture<>()));
        return victim.gone()
                .completeOnTimeout(false, PATIENCE_S, TimeUnit.SECONDS)
                .whenComplete((gone, error) -> {
                    if (victims.remove(allocation.uid(), victim) && !gone) {
                        log.add(
                                Event.Kind.SPARED,
                                allocation.pod(),
                                "Katalyst's manager has not "
                                        + (victim.told().get() ? "evicted it: " : "asked for it: ") + reason);
                    }
                });
    }

    boolean has(Predicate<Cause> which) {
        return victims.values().stream().anyMatch(victim -> which.test(victim.cause()));
    }

    /** Those of these pods that are victims, each with its bytes as they came. */
    Map<ByteString, Victim> among(List<ByteString> pods, Predicate<Cause> which, long most) {
        Map<ByteString, Victim> found = new LinkedHashMap<>();
        for (ByteString pod : has(which) ? pods : List.<ByteString>of()) {
            Victim victim = victims.get(ActivePods.uidOf(pod));
            if (victim != null && which.test(victim.cause()) && Long.compareUnsigned(found.size(), most) < 0) {
                found.put(pod, victim);
            }
        }
        found.values().stream()
                .filter(victim -> !victim.told().getAndSet(true))
                .forEach(victim -> requireNonNull(events)
                        .add(
                                Event.Kind.EVICTED,
                                victim.allocation().pod(),
                                "handed to Katalyst's manager: " + victim.reason()));
        return found;
    }
}
