package io.ullage.agent.conductor;

import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.state.EventSink;
import io.ullage.core.admission.Admission;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.failure.Failure;
import io.ullage.core.placement.Devices;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.PendingEvent;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Decides on a request for admission, asks the device plugins what they prefer, and commits the grant. Called only on
 * the conductor's thread.
 */
final class AdmissionWorkflow {
    private static final int MAX_QUESTIONS = 128;
    private static final int MAX_REFUSALS_KEPT = 512;

    /** The key of all admissions that need devices, so that what a plugin was asked still stands when it answers. */
    private static final String DEVICES = "/devices";

    private final CommitWorkflow commits;
    private final ReconcileWorkflow reconciliation;
    private final WorkloadTable table;
    private final DevicePlugins plugins;
    private final KeyedSequencer turns;
    private final BatchHeadroom headroom;
    private final Function<Pod, Optional<Refusal>> takesKeptRoom;
    private final EventSink events;
    private final Map<Request, String> refusalsLogged = new HashMap<>();

    /** Tells one pod from another without keeping it, since a pod can take megabytes. */
    private record Request(String uid, int hash) {
        Request(Pod pod) {
            this(pod.uid(), pod.hashCode());
        }
    }

    /**
     * One request, and what the device plugins have answered for it so far.
     *
     * @param unrequestedBytes what batch holds beyond its requests, if the pod has had its turn in the queue
     */
    private record Attempt(
            Pod pod,
            @Nullable ProcessId process,
            @Nullable Long unrequestedBytes,
            Map<Devices.Question, List<String>> answers) {}

    AdmissionWorkflow(
            CommitWorkflow commits,
            ReconcileWorkflow reconciliation,
            KeyedSequencer turns,
            BatchHeadroom headroom,
            Function<Pod, Optional<Refusal>> takesKeptRoom,
            EventSink events) {
        this.takesKeptRoom = takesKeptRoom;
        this.commits = commits;
        this.reconciliation = reconciliation;
        this.turns = turns;
        this.headroom = headroom;
        this.events = events;
        table = commits.table();
        plugins = commits.plugins();
    }

    /** @param unrequestedBytes null unless the pod comes from the queue, which has measured the jobs itself */
    CompletableFuture<AdmissionResult> admit(Pod pod, @Nullable ProcessId process, @Nullable Long unrequestedBytes) {
        boolean needsDevices = pod.resources().names().stream().anyMatch(Resources::isDevice);
        return turns.take(
                needsDevices ? List.of(pod.uid(), DEVICES) : List.of(pod.uid()),
                () -> decide(new Attempt(pod, process, unrequestedBytes, new HashMap<>()), unrequestedBytes != null)
                        .exceptionallyComposeAsync(error -> onFailure(pod, error), commits.thread()));
    }

    private CompletableFuture<AdmissionResult> onFailure(Pod pod, Throwable error) {
        if (error.getCause() instanceof DevicePlugins.Unanswered unanswered) {
            return refuse(pod, new Refusal(Refusal.UNEXPECTED, Failure.describe(unanswered)));
        }
        String problem = Failure.describe(error);
        if (isNews(pod, problem)) {
            events.add(Event.Kind.FAILED, pod, problem);
        }
        return CompletableFuture.failedFuture(error);
    }

    /** @param reconciled whether the table has been checked against the host for this request */
    private CompletableFuture<AdmissionResult> decide(Attempt attempt, boolean reconciled) {
        Pod pod = attempt.pod();
        Workload row = table.row(pod.uid()).orElse(null);
        if (row != null && row.state() != Workload.State.RUNNING) {
            // One that has ended by itself, or was rejected, is gone after a reconciliation.
            return refuseOrRetry(
                    attempt,
                    reconciled || row.cause() != null,
                    new Refusal(
                            Refusal.ALREADY_EXISTS,
                            pod.fullName() + " is still being deleted; try again when it has gone"));
        }
        if (row == null
                && pod.isBatch()
                && pod.origin().isOwn()
                && commits.actuator().isPaused()) {
            return refuse(pod, new Refusal(Refusal.PAUSED, "lending is paused; 'ullage resume' ends that"));
        }
        return place(attempt, row == null ? null : row.allocation(), reconciled);
    }

    /** The policy cannot wait for a plugin. It is run again with each answer, until it has no new question. */
    private CompletableFuture<AdmissionResult> place(
            Attempt attempt, @Nullable Allocation present, boolean reconciled) {
        List<Devices.Question> open = new ArrayList<>();
        var devices = new Devices(plugins.offers(), question -> {
            if (!attempt.answers().containsKey(question) && plugins.hasPreferences(question.resource())) {
                open.add(question);
            }
            return attempt.answers().getOrDefault(question, List.of());
        });
        long unrequestedBytes =
                Objects.requireNonNullElseGet(attempt.unrequestedBytes(), () -> headroom.unrequestedBytes(reconciled));
        Decision decision =
                admission(table.totals(), devices, unrequestedBytes).decide(attempt.pod(), attempt.process(), present);
        if (!open.isEmpty() && attempt.answers().size() < MAX_QUESTIONS) {
            return plugins.prefer(open.get(0))
                    .thenComposeAsync(
                            answer -> {
                                attempt.answers().put(open.get(0), answer);
                                return decide(attempt, reconciled);
                            },
                            commits.thread());
        }
        if (decision instanceof Decision.Refused refused) {
            return refuseOrRetry(attempt, reconciled, refused.refusal());
        }
        var granted = new Allocation(attempt.pod(), ((Decision.Granted) decision).grant(), attempt.process());
        boolean passesQueue = present == null
                && attempt.unrequestedBytes() == null
                && attempt.pod().origin().isOwn();
        return PodFootprints.problemWith(attempt.pod(), table::allocations)
                .or(() -> passesQueue ? takesKeptRoom.apply(attempt.pod()) : Optional.empty())
                .map(problem -> refuse(attempt.pod(), problem))
                .orElseGet(() -> commit(granted, present));
    }

    /** Says whether a new pod would be refused now, and changes nothing. */
    Optional<Refusal> refusalOf(Pod pod, long unrequestedBytes) {
        if (table.row(pod.uid()).isPresent()) {
            return Optional.of(new Refusal(Refusal.ALREADY_EXISTS, "its last attempt is still being removed"));
        }
        return admission(table.totals(), plugins.devices(), unrequestedBytes).decide(pod, null, null)
                        instanceof Decision.Refused refused
                ? Optional.of(refused.refusal())
                : Optional.empty();
    }

    private Admission admission(AllocationTotals totals, Devices devices, long unrequestedBytes) {
        return new Admission(
                table.node(), totals, devices, headroom.current(reconciliation.settings()), unrequestedBytes);
    }

    private CompletableFuture<AdmissionResult> commit(Allocation granted, @Nullable Allocation present) {
        return commits.commit(List.of(granted), false).thenApply(admitted -> {
            refusalsLogged.remove(new Request(granted.pod()));
            if (present == null) {
                events.add(PendingEvent.admitted(granted, ""));
            } else if (!granted.inGeneration(present.generation()).equals(present)) {
                events.add(Event.Kind.RESIZED, granted.pod(), granted.describe());
            }
            if (granted.process() != null && admitted.get(0).cgroupPath() == null) {
                reconciliation.hurry(); // Without cgroups, the guard learns of the process from the next inspection.
            }
            return new AdmissionResult.Admitted(admitted.get(0));
        });
    }

    /** What stands in a pod's way may have ended since the last reconciliation. */
    private CompletableFuture<AdmissionResult> refuseOrRetry(Attempt attempt, boolean isFinal, Refusal refusal) {
        return isFinal
                ? refuse(attempt.pod(), refusal)
                : reconciliation
                        .reconcile(true)
                        .thenCompose(unused -> headroom.measure())
                        .thenCompose(unused -> decide(attempt, true));
    }

    private CompletableFuture<AdmissionResult> refuse(Pod pod, Refusal refusal) {
        logRefusal(pod, refusal);
        return CompletableFuture.completedFuture(new AdmissionResult.Refused(refusal));
    }

    void logRefusal(Pod pod, Refusal refusal) {
        if (isNews(pod, refusal.reason())) {
            events.add(Event.Kind.REFUSED, pod, refusal.reason() + ": " + refusal.message());
        }
    }

    /** A client or a queued job that asks again and again is logged once for each cause. */
    private boolean isNews(Pod pod, String cause) {
        if (refusalsLogged.size() == MAX_REFUSALS_KEPT) {
            refusalsLogged.clear();
        }
        return !cause.equals(refusalsLogged.put(new Request(pod), cause));
    }

    /** Admits pods with the grants that they bring, all or none. One that is there already is passed over. */
    CompletableFuture<List<RunningWorkload>> importAll(List<Allocation> allocations) {
        return turns.takeAlone(() -> {
            Admission trial = admission(
                    new AllocationTotals(table.allocations()), plugins.devices(), headroom.unrequestedBytes(false));
            List<Allocation> fresh = allocations.stream()
                    .filter(allocation -> table.find(allocation.uid())
                            .filter(allocation::holdsTheSameAs)
                            .isEmpty())
                    .toList();
            for (Allocation allocation : fresh) {
                Optional<String> problem = table.row(allocation.uid())
                        .map(row ->
                                "its uid is that of " + row.allocation().pod().fullName()
                                        + "; delete that, and import all of a kubelet's files in one command")
                        .or(() -> trial.problemWith(allocation).map(Refusal::message));
                if (problem.isPresent()) {
                    throw Failure.failed("nothing was imported, because of "
                            + allocation.pod().fullName() + ": " + problem.get());
                }
                trial.totals().add(allocation);
            }
            return commits.commit(fresh, false).thenApply(admitted -> {
                fresh.forEach(allocation -> events.add(PendingEvent.admitted(allocation, "from a checkpoint, ")));
                return admitted;
            });
        });
    }
}
