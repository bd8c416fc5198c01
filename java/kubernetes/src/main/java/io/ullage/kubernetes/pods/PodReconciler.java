package io.ullage.kubernetes.pods;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.Verdict;
import io.ullage.agent.state.EventLog;
import io.ullage.cluster.Watch;
import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Demand;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.linux.kubelet.KubeletBackend;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the agent's workloads in step with the node's pods. Whatever is heard, from the API server or the runtime and
 * in any order, only changes what is known of a pod; the conductor is then submitted for exactly that. Thread-safe.
 */
public final class PodReconciler implements Watch.Listener {
    private static final long RETRY_NS = TimeUnit.SECONDS.toNanos(10);

    /** What is known of one pod. */
    private static final class PodState {
        @Nullable
        ApiPod fromApi;

        @Nullable
        Pod fromRuntime;

        @Nullable
        Map<String, IdSet> pinned;

        boolean hasRun;

        @Nullable
        Pod submitted;

        long submittedNs;
        CompletableFuture<Optional<Refusal>> answer = CompletableFuture.completedFuture(Optional.empty());
    }

    private final Conductor conductor;
    private final KubeletBackend cgroups;
    private final EventLog events;
    private final Map<String, PodState> pods = new HashMap<>();
    private final Map<String, String> uidsByApiUid = new HashMap<>();
    private final Set<String> leaving = ConcurrentHashMap.newKeySet();

    public PodReconciler(Conductor conductor, KubeletBackend cgroups, EventLog events) {
        this.conductor = conductor;
        this.cgroups = cgroups;
        this.events = events;
    }

    private PodState known(String uid) {
        return pods.computeIfAbsent(uid, unused -> new PodState());
    }

    @Override
    public void changed(JsonNode object) {
        ApiPod pod = ApiPod.read(object);
        String uid = pod.pod().uid();
        String apiUid = object.path("metadata").path("uid").asText();
        if (pod.hasEnded()) {
            gone(apiUid, pod.pod().name());
            return;
        }
        synchronized (this) {
            uidsByApiUid.put(apiUid, uid);
            PodState known = known(uid);
            if (pod.problem() != null && (known.fromApi == null || known.fromApi.problem() == null)) {
                events.add(Event.Kind.REFUSED, pod.pod(), "it runs as if it had no annotations: " + pod.problem());
            }
            known.fromApi = pod;
            known.hasRun |= pod.hasRun();
            submit(uid, known, false);
        }
        cgroups.nameContainers(uid, pod.containerNames(), conductor.actuating());
    }

    /** Its place is kept for as long as anything of it runs. */
    @Override
    public synchronized void gone(String apiUid, String name) {
        Optional.ofNullable(uidsByApiUid.remove(apiUid)).map(pods::get).ifPresent(known -> known.fromApi = null);
    }

    /**
     * The runtime has told of a pod, and perhaps of a container. Completes with why it has no place of its own, if it
     * is due one and has never run.
     *
     * @param sketch what can be made of that, given what is known already; null if nothing can
     * @param again whether to confine it even if nothing has changed, since its cgroup is new
     */
    public synchronized CompletableFuture<Optional<Refusal>> onRuntimeEvent(
            String uid, Function<@Nullable Pod, @Nullable Pod> sketch, boolean hasRun, boolean again) {
        PodState known = known(uid);
        known.hasRun |= hasRun;
        if (known.fromApi == null) {
            known.fromRuntime = sketch.apply(
                    known.fromRuntime != null ? known.fromRuntime : present(uid).orElse(null));
        }
        submit(uid, known, again || isUnsettled(known));
        boolean mayRunAnyway = known.hasRun;
        return known.answer.thenApply(refusal ->
                refusal.filter(found -> !mayRunAnyway && !found.reason().equals(Refusal.FORBIDDEN)));
    }

    /** Notes the CPUs that a claim or the kubelet has given a pod's containers. */
    public synchronized CompletableFuture<Optional<Refusal>> pin(String uid, Map<String, IdSet> cpus) {
        PodState known = known(uid);
        known.pinned = cpus;
        submit(uid, known, false);
        return known.answer;
    }

    /** Completes once all that has been submitted of the conductor so far is answered, however. */
    public synchronized CompletableFuture<Void> answered() {
        return CompletableFuture.allOf(
                pods.values().stream().map(known -> known.answer).toArray(CompletableFuture[]::new));
    }

    public synchronized List<ApiPod> fromApi() {
        return pods.values().stream()
                .map(known -> known.fromApi)
                .filter(Objects::nonNull)
                .toList();
    }

    /** The pods that use claims whose CPUs are not known yet. */
    public synchronized List<ApiPod> withOpenClaims() {
        return pods.values().stream()
                .filter(known -> known.pinned == null)
                .map(known -> known.fromApi)
                .filter(Objects::nonNull)
                .filter(pod -> !pod.claims().isEmpty())
                .toList();
    }

    private Optional<Pod> present(String uid) {
        return conductor.snapshot().withUid(uid).map(Allocation::pod);
    }

    private static boolean isUnsettled(PodState known) {
        return known.answer.isDone()
                && (known.answer.isCompletedExceptionally()
                        || known.answer.join().isPresent());
    }

    private void submit(String uid, PodState known, boolean again) {
        Pod present = present(uid).orElse(null);
        Pod wanted = wanted(known, present);
        if (wanted == null || (!again && wanted.equals(known.submitted))) {
            return;
        }
        known.submitted = wanted;
        known.submittedNs = System.nanoTime();
        known.answer = !again && wanted.equals(present) && known.answer.isDone()
                ? CompletableFuture.completedFuture(Optional.empty())
                : admit(wanted);
    }

    /** A pod that is refused is still followed, on the shared pool: the kubelet has admitted it. */
    private CompletableFuture<Optional<Refusal>> admit(Pod pod) {
        return conductor.admit(pod, null).thenCompose(verdict -> {
            if (!(verdict instanceof Verdict.Refused refused)) {
                return CompletableFuture.completedFuture(Optional.empty());
            }
            Demand plain = pod.demand().only(resource -> !resource.equals(Resources.BANDWIDTH));
            CompletableFuture<?> followed = present(pod.uid()).isPresent()
                    ? CompletableFuture.completedFuture(null)
                    : conductor.admit(
                            pod.asking(pod.isBatch() ? Level.RECLAIMED : Level.SHARED, plain)
                                    .from(Origin.KUBELET),
                            null);
            return followed.thenApply(unused -> Optional.of(refused.refusal()));
        });
    }

    private @Nullable Pod wanted(PodState known, @Nullable Pod present) {
        ApiPod api = known.fromApi;
        Pod pod = api == null ? known.fromRuntime : onNode(api);
        if (pod == null) {
            return null;
        }
        boolean kubelets = cgroups.managers().cpus();
        boolean mayBePinned = kubelets || api == null || !api.claims().isEmpty();
        Map<String, IdSet> pinned = known.pinned != null
                ? known.pinned
                : present == null ? Map.of() : present.origin().pinned();
        NumaAssignment prescription = api == null
                ? pod.origin().prescription()
                : api.placement().map(placement -> placement.prescription(pod)).orElse(NumaAssignment.NONE);
        return pod.from(Origin.ofKubelet(mayBePinned ? pinned : Map.of(), prescription))
                .asking(kubelets && pod.askedLevel() == Level.DEDICATED ? null : pod.askedLevel(), pod.demand());
    }

    /** One whose amounts Ullage would not take from a manifest keeps its level, and nothing else. */
    private static Pod onNode(ApiPod api) {
        try {
            return api.onNode();
        } catch (Failure odd) {
            Pod pod = api.pod();
            return new Pod(
                    pod.uid(),
                    pod.namespace(),
                    pod.name(),
                    pod.isBatch() ? Level.RECLAIMED : Level.SHARED,
                    pod.priority(),
                    pod.grace(),
                    Demand.of(Container.of(
                            pod.mainContainer().name(), Container.Role.APP, Resources.NONE, Resources.NONE)));
        }
    }

    /**
     * Releases what has gone, by the kernel's word so that no missed event leaks anything, and tries refusals again.
     */
    void sweep() {
        Set<String> unlisted = conductor.snapshot().allocations().stream()
                .map(Allocation::uid)
                .collect(Collectors.toCollection(HashSet::new));
        synchronized (this) {
            leaving.retainAll(unlisted);
            unlisted.addAll(pods.keySet());
            pods.forEach((uid, known) -> {
                if (known.fromApi != null) {
                    unlisted.remove(uid);
                    if (System.nanoTime() - known.submittedNs > RETRY_NS
                            && (isUnsettled(known) || present(uid).isEmpty())) {
                        submit(uid, known, true);
                    }
                }
            });
        }
        unlisted.stream().filter(uid -> !cgroups.isPopulated(uid)).forEach(this::release);
    }

    private synchronized void release(String uid) {
        PodState known = pods.get(uid);
        if (known == null || (known.fromApi == null && known.answer.isDone())) {
            pods.remove(uid);
            cgroups.forgetContainers(uid);
            if (leaving.add(uid)) {
                conductor.release(uid).exceptionally(error -> {
                    events.addFailure(error);
                    leaving.remove(uid); // The next sweep tries again.
                    return null;
                });
            }
        }
    }

    /** After a change of who hands out what. */
    synchronized void resubmitAll() {
        pods.forEach((uid, known) -> submit(uid, known, false));
    }
}
