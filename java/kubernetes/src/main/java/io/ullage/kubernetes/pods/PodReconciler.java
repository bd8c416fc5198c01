package io.ullage.kubernetes.pods;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.agent.pods.AllocationReconciler;
import io.ullage.agent.state.EventLog;
import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.ApiPod;
import io.ullage.kubeclient.Watch;
import io.ullage.linux.backend.kubelet.KubeletBackend;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the agent's workloads in step with the node's pods. Events from the API server and the runtime may come in any
 * order: each only updates a pod's state, and the pod that follows from that state is then submitted. It is
 * thread-safe.
 */
public final class PodReconciler implements Watch.Listener {
    private static final long RETRY_NS = TimeUnit.SECONDS.toNanos(10);

    /** These refusals are not for want of room, so they never keep a container from starting. */
    private static final Set<String> HARMLESS = Set.of(Refusal.FORBIDDEN, Refusal.ALREADY_EXISTS);

    private static final class PodState {
        private @Nullable ApiPod fromApi;
        private @Nullable Pod fromRuntime;
        private @Nullable Map<String, IdSet> assigned;
        private boolean hasRun;
        private @Nullable Pod submitted;
        private long submittedNs;
        private CompletableFuture<Optional<Refusal>> answer = completedFuture(Optional.empty());

        boolean wasTurnedDown() {
            return answer.isDone()
                    && (answer.isCompletedExceptionally() || answer.join().isPresent());
        }
    }

    private final AllocationReconciler allocations;
    private final KubeletBackend cgroups;
    private final Executor actuator;
    private final EventLog events;
    private final LongSupplier clockNs;
    private final Map<String, PodState> pods = new HashMap<>();
    private final Map<String, String> uidsByApiUid = new HashMap<>();

    public PodReconciler(
            AllocationReconciler allocations,
            KubeletBackend cgroups,
            Executor actuator,
            EventLog events,
            LongSupplier clockNs) {
        this.allocations = allocations;
        this.cgroups = cgroups;
        this.actuator = actuator;
        this.events = events;
        this.clockNs = clockNs;
    }

    private PodState stateOf(String uid) {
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
            PodState state = stateOf(uid);
            if (pod.problem() != null && (state.fromApi == null || state.fromApi.problem() == null)) {
                events.add(Event.Kind.REFUSED, pod.pod(), "it runs as if it had no annotations: " + pod.problem());
            }
            state.fromApi = pod;
            state.hasRun |= pod.hasRun();
            submit(uid, state, false, false);
        }
        cgroups.nameContainers(uid, pod.containerNames(), actuator);
    }

    /** The pod keeps its allocation until a sweep finds its cgroup empty. */
    @Override
    public synchronized void gone(String apiUid, String name) {
        Optional.ofNullable(uidsByApiUid.remove(apiUid)).map(pods::get).ifPresent(state -> state.fromApi = null);
    }

    /**
     * Takes an event of the runtime's, and completes with the refusal if that must keep the container from starting. A
     * pod that the runtime is starting is the newest of its name.
     *
     * @param merge adds what the event says to the pod as it is known so far; either may be null
     * @param isStarting false for a container that was there before NRI was connected
     * @param hasNewCgroup true to confine the pod even if nothing else has changed
     */
    public synchronized CompletableFuture<Optional<Refusal>> onRuntimeEvent(
            String uid, Function<@Nullable Pod, @Nullable Pod> merge, boolean isStarting, boolean hasNewCgroup) {
        PodState state = stateOf(uid);
        Pod present = allocations.find(uid).orElse(null);
        state.hasRun |= !isStarting;
        if (state.fromApi == null) {
            state.fromRuntime = merge.apply(state.fromRuntime != null ? state.fromRuntime : present);
        }
        submit(uid, state, hasNewCgroup || state.wasTurnedDown(), isStarting);
        boolean hasRun = state.hasRun;
        return state.answer.thenApply(
                refusal -> refusal.filter(found -> !hasRun && !HARMLESS.contains(found.reason())));
    }

    /** Records the CPUs that a claim or the kubelet has given to a pod's containers. */
    public synchronized CompletableFuture<Optional<Refusal>> pin(String uid, Map<String, IdSet> cpus) {
        PodState state = stateOf(uid);
        state.assigned = cpus;
        // The kubelet prepares a pod's claims before it calls the runtime, so this is the first step of its start.
        boolean isStarting = state.fromApi != null && !state.fromApi.claims().isEmpty();
        submit(uid, state, isStarting && state.wasTurnedDown(), isStarting);
        return state.answer;
    }

    /** Completes once every pod that has been submitted so far has its answer. */
    public synchronized CompletableFuture<Void> answered() {
        return CompletableFuture.allOf(
                pods.values().stream().map(state -> state.answer).toArray(CompletableFuture[]::new));
    }

    public synchronized List<ApiPod> fromApi() {
        return pods.values().stream()
                .flatMap(state -> Stream.ofNullable(state.fromApi))
                .toList();
    }

    /** Returns the pods that use claims whose CPUs are not known yet. */
    public synchronized List<ApiPod> withOpenClaims() {
        return fromApi().stream()
                .filter(pod -> !pod.claims().isEmpty() && stateOf(pod.pod().uid()).assigned == null)
                .toList();
    }

    private void submit(String uid, PodState state, boolean evenIfUnchanged, boolean isNewest) {
        Pod present = allocations.find(uid).orElse(null);
        Pod wanted = wanted(state, present);
        if (wanted == null || (!evenIfUnchanged && wanted.equals(state.submitted))) {
            return;
        }
        state.submitted = wanted;
        state.submittedNs = clockNs.getAsLong();
        state.answer = !evenIfUnchanged && wanted.equals(present) && state.answer.isDone()
                ? completedFuture(Optional.empty())
                : admit(wanted, isNewest);
    }

    /** A pod that is refused is still tracked, on the shared pool, because the kubelet has admitted it. */
    private CompletableFuture<Optional<Refusal>> admit(Pod pod, boolean isNewest) {
        return allocations.admit(pod, isNewest).thenCompose(refusal -> {
            if (refusal.isEmpty() || allocations.find(pod.uid()).isPresent()) {
                return completedFuture(refusal);
            }
            PodResources plain = pod.resources().only(resource -> !resource.equals(Resources.BANDWIDTH));
            Pod shared = pod.asking(pod.isBatch() ? Level.RECLAIMED : Level.SHARED, plain)
                    .from(Origin.KUBELET);
            return allocations.admit(shared, isNewest).thenApply(unused -> refusal);
        });
    }

    private @Nullable Pod wanted(PodState state, @Nullable Pod present) {
        ApiPod api = state.fromApi;
        Pod pod = api == null ? state.fromRuntime : onNode(api);
        if (pod == null) {
            return null;
        }
        boolean kubeletPins = cgroups.managers().cpus();
        boolean mayBePinned = kubeletPins || api == null || !api.claims().isEmpty();
        Map<String, IdSet> assigned = state.assigned != null
                ? state.assigned
                : present == null ? Map.of() : present.origin().assigned();
        NumaAssignment numaAssignment = api == null
                ? pod.origin().numaAssignment()
                : api.placement()
                        .map(placement -> placement.numaAssignment(pod))
                        .orElse(NumaAssignment.NONE);
        return pod.from(Origin.ofKubelet(mayBePinned ? assigned : Map.of(), numaAssignment))
                .asking(kubeletPins && pod.askedLevel() == Level.DEDICATED ? null : pod.askedLevel(), pod.resources());
    }

    /** A pod with amounts that Ullage would refuse in a manifest keeps its level, and loses its resources. */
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
                    PodResources.of(Container.of(
                            pod.mainContainer().name(), Container.Role.APP, Resources.NONE, Resources.NONE)));
        }
    }

    /** Releases the pods that the API server does not list and whose cgroups are empty, and retries refused ones. */
    void sweep() {
        // The cgroups are read outside the lock, which NRI's replies need.
        Set<String> gone = unlisted().stream()
                .filter(uid -> !cgroups.isPopulated(uid))
                .collect(Collectors.toCollection(HashSet::new));
        synchronized (this) {
            gone.retainAll(unlisted());
            gone.forEach(cgroups::forgetContainers);
            pods.keySet().removeAll(gone);
            long nowNs = clockNs.getAsLong();
            allocations.sweep(nowNs, gone::contains, Duration.ZERO);
            pods.forEach((uid, state) -> {
                if (nowNs - state.submittedNs > RETRY_NS
                        && state.answer.isDone()
                        && (state.wasTurnedDown() || allocations.find(uid).isEmpty())) {
                    submit(uid, state, true, false);
                }
            });
        }
    }

    /** Returns the uids that the API server does not list, apart from those that are being admitted. */
    private synchronized Set<String> unlisted() {
        Set<String> uids = allocations.present().map(Pod::uid).collect(Collectors.toCollection(HashSet::new));
        pods.forEach((uid, state) -> {
            if (state.fromApi == null && state.answer.isDone()) {
                uids.add(uid);
            } else {
                uids.remove(uid);
            }
        });
        return uids;
    }

    /** Submits every pod again, after one of the kubelet's own managers has been switched on or off. */
    synchronized void resubmitAll() {
        pods.forEach((uid, state) -> submit(uid, state, false, false));
    }
}
