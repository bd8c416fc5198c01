package io.ullage.katalyst;

import com.google.protobuf.ByteString;
import io.ullage.agent.AgentContext;
import io.ullage.agent.eviction.Evictor;
import io.ullage.core.eviction.Eviction;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;

/** Holds victims until Katalyst's manager asks for them. One that is still there after a minute was refused. */
final class KatalystEvictor implements Evictor {
    private static final int TIMEOUT_S = 60;

    record Victim(Eviction eviction, AtomicBoolean handedOver, CompletableFuture<Boolean> gone) {}

    private final Map<String, Victim> victims = new ConcurrentHashMap<>();

    void start(AgentContext agent) {
        agent.conductor()
                .changes()
                .subscribe(snapshot -> victims.forEach((uid, victim) -> {
                    if (snapshot.withUid(uid).isEmpty()) {
                        victim.gone().complete(true);
                    }
                }));
    }

    /** The manager does not say what it does with a victim, so the answer comes only when the pod has gone. */
    @Override
    public CompletableFuture<Outcome> evict(Eviction eviction) {
        String uid = eviction.victim().uid();
        Victim victim = victims.computeIfAbsent(
                uid, unused -> new Victim(eviction, new AtomicBoolean(), new CompletableFuture<>()));
        return victim.gone()
                .completeOnTimeout(false, TIMEOUT_S, TimeUnit.SECONDS)
                .thenApply(gone -> {
                    boolean handedOver = victim.handedOver().get();
                    if (!victims.remove(uid, victim) || (gone && !handedOver)) {
                        return new Outcome(
                                gone ? Result.ALREADY_GONE : Result.REFUSED, "Katalyst's manager has not evicted it: ");
                    }
                    return gone
                            ? new Outcome(Result.BEGUN, "through Katalyst's manager: ")
                            : new Outcome(
                                    Result.REFUSED,
                                    "Katalyst's manager has not " + (handedOver ? "evicted it: " : "asked for it: "));
                });
    }

    boolean has(Predicate<Eviction.Cause> which) {
        return victims.values().stream()
                .anyMatch(victim -> which.test(victim.eviction().cause()));
    }

    /** Those of these pods that are victims, each with its bytes as they came. */
    Map<ByteString, Eviction> handOver(List<ByteString> pods, Predicate<Eviction.Cause> which, long most) {
        Map<ByteString, Eviction> found = new LinkedHashMap<>();
        for (ByteString pod : has(which) ? pods : List.<ByteString>of()) {
            Victim victim = victims.get(ActivePods.uidOf(pod));
            if (victim != null
                    && which.test(victim.eviction().cause())
                    && Long.compareUnsigned(found.size(), most) < 0) {
                victim.handedOver().set(true);
                found.put(pod, victim.eviction());
            }
        }
        return found;
    }
}
