package io.ullage.agent.pods;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ullage.agent.conductor.AdmissionResult;
import io.ullage.agent.conductor.Conductor;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Refusal;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Admits and releases a kubelet's pods. It is thread-safe, and never waits for the conductor. */
public final class AllocationReconciler {
    private final Supplier<Stream<Pod>> present;
    private final Function<Pod, CompletableFuture<Optional<Refusal>>> admit;
    private final Function<String, CompletableFuture<Void>> release;
    private final Consumer<Throwable> errors;
    private final Map<String, CompletableFuture<Void>> releases = new ConcurrentHashMap<>();
    private final Map<String, Long> goneSinceNs = new ConcurrentHashMap<>();

    public AllocationReconciler(
            Supplier<Stream<Pod>> present,
            Function<Pod, CompletableFuture<Optional<Refusal>>> admit,
            Function<String, CompletableFuture<Void>> release,
            Consumer<Throwable> errors) {
        this.present = present;
        this.admit = admit;
        this.release = release;
        this.errors = errors;
    }

    public static AllocationReconciler of(Conductor conductor, Consumer<Throwable> errors) {
        return new AllocationReconciler(
                () -> conductor.snapshot().workloads().stream()
                        .map(each -> each.allocation().pod()),
                pod -> conductor
                        .admit(pod, null)
                        .thenApply(result -> result instanceof AdmissionResult.Refused no
                                ? Optional.of(no.refusal())
                                : Optional.empty()),
                conductor::release,
                errors);
    }

    public Stream<Pod> present() {
        return present.get();
    }

    public Optional<Pod> find(String uid) {
        return present().filter(pod -> pod.uid().equals(uid)).findFirst();
    }

    /**
     * Admits or updates a pod, and completes with the refusal if there is one. After a forced deletion or an edit of a
     * static pod, a kubelet has two pods of one name, and only one of them can be a workload.
     *
     * @param isNewest true if the pod is known to be the later of the two, so that the other is released
     */
    public CompletableFuture<Optional<Refusal>> admit(Pod pod, boolean isNewest) {
        releases.remove(pod.uid());
        goneSinceNs.remove(pod.uid());
        Optional<String> namesake = present()
                .filter(other ->
                        other.name().equals(pod.name()) && other.namespace().equals(pod.namespace()))
                .filter(other ->
                        !other.uid().equals(pod.uid()) && other.origin().kind() == Origin.Kind.KUBELET)
                .map(Pod::uid)
                .findFirst();
        if (namesake.isEmpty()) {
            return admit.apply(pod);
        }
        return isNewest
                ? release(namesake.get()).thenCompose(unused -> admit.apply(pod))
                : completedFuture(Optional.of(new Refusal(
                        Refusal.ALREADY_EXISTS, "the pod " + namesake.get() + " has its name until that has gone")));
    }

    /** If this fails, each sweep tries again until the pod has gone or is admitted anew. */
    public CompletableFuture<Void> release(String uid) {
        CompletableFuture<Void> released = release.apply(uid)
                .whenComplete((unused, error) -> Optional.ofNullable(error).ifPresent(errors));
        releases.put(uid, released);
        return released;
    }

    /** Retries failed releases, and releases the pods that have been gone for {@code hold}, whatever was missed. */
    @SuppressWarnings("FutureReturnValueIgnored") // The next sweep looks at the result.
    public void sweep(long nowNs, Predicate<String> isGone, Duration hold) {
        Set<String> uids = present().map(Pod::uid).collect(Collectors.toSet());
        Set<String> gone = uids.stream().filter(isGone).collect(Collectors.toSet());
        releases.keySet().retainAll(uids);
        goneSinceNs.keySet().retainAll(gone);
        for (String uid : uids) {
            boolean isDue =
                    gone.contains(uid) && nowNs - goneSinceNs.computeIfAbsent(uid, unused -> nowNs) >= hold.toNanos();
            CompletableFuture<Void> last = releases.getOrDefault(uid, completedFuture(null));
            if (last.isCompletedExceptionally() || (isDue && last.isDone())) {
                release(uid);
            }
        }
    }
}
