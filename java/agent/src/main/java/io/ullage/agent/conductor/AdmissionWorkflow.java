package io.ullage.agent.conductor;

import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.lifecycle.ApplyRequest;
import io.ullage.agent.lifecycle.RunningWorkload;
import io.ullage.agent.state.EventLog;
import io.ullage.core.admission.Admission;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.admission.Repair;
import io.ullage.core.advice.Headroom;
import io.ullage.core.failure.Failure;
import io.ullage.core.nodesample.PendingEvent;
import io.ullage.core.placement.Devices;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Takes pods from a request to a place: decide, ask the device plugins, make it durable. On the conductor's thread. */
final class AdmissionWorkflow {
    private static final int MAX_QUESTIONS = 128;
    private static final int MAX_REFUSALS_KEPT = 512;

    /** The key of all admissions that need devices, so that what a plugin was asked still stands when it answers. */
    private static final String DEVICES = "/devices";

    /** What admissions need of the conductor. */
    interface Host extends Executor {
        /** Completes on the conductor's thread, as each of these does. */
        CompletableFuture<?> surveyNow();

        void submit(ApplyRequest order);

        void publish();

        /** What batch holds beyond its requests. Unless a survey has just been made, all that it holds counts so. */
        long unrequestedBytes(boolean surveyed);

        Headroom headroom();

        boolean isPaused();
    }

    private final Host host;
    private final WorkloadTable table;
    private final DevicePlugins plugins;
    private final EventLog events;
    private final KeyedSequencer turns;
    private final Map<Request, String> refusalsLogged = new HashMap<>();

    AdmissionWorkflow(Host host, WorkloadTable table, KeyedSequencer turns, DevicePlugins plugins, EventLog events) {
        this.host = host;
        this.table = table;
        this.turns = turns;
        this.plugins = plugins;
        this.events = events;
    }

    /** Tells one pod from another without keeping it, since a pod can take megabytes. */
    private record Request(String uid, int hash) {
        Request(Pod pod) {
            this(pod.uid(), pod.hashCode());
        }
    }

    /** One request, and what has been learnt for it so far. */
    private record Attempt(Pod pod, @Nullable ProcessId process, Map<Devices.Question, List<String>> answers) {}

    CompletableFuture<Verdict> admit(Pod pod, @Nullable ProcessId process, Predicate<String> isEnding) {
        boolean needsDevices = pod.demand().resources().stream().anyMatch(Resources::isDevice);
        return turns.take(
                needsDevices ? List.of(pod.uid(), DEVICES) : List.of(pod.uid()),
                () -> isEnding.test(pod.uid())
                        ? refuse(
                                pod,
                                new Refusal(
                                        Refusal.ALREADY_EXISTS,
                                        pod.fullName() + " is still being deleted; try again when it has gone"))
                        : decide(new Attempt(pod, process, new HashMap<>()), false)
                                .exceptionallyComposeAsync(error -> onFailure(pod, error), host));
    }

    private CompletableFuture<Verdict> onFailure(Pod pod, Throwable error) {
        if (error.getCause() instanceof DevicePlugins.Unanswered unanswered) {
            return refuse(pod, new Refusal(Refusal.UNEXPECTED, Failure.describe(unanswered)));
        }
        events.add(Event.Kind.FAILED, pod, Failure.describe(error));
        return CompletableFuture.failedFuture(error);
    }

    /** The policy cannot wait for a plugin. It is run again with each answer, until it has no new question. */
    private CompletableFuture<Verdict> decide(Attempt attempt, boolean surveyed) {
        List<Devices.Question> open = new ArrayList<>();
        var devices = new Devices(plugins.offers(), question -> {
            if (!attempt.answers().containsKey(question) && plugins.hasPreferences(question.resource())) {
                open.add(question);
            }
            return attempt.answers().getOrDefault(question, List.of());
        });
        Pod pod = attempt.pod();
        Allocation present = table.find(pod.uid()).orElse(null);
        if (present == null && pod.isBatch() && pod.origin().isOwn() && host.isPaused()) {
            return refuse(pod, new Refusal(Refusal.PAUSED, "lending is paused; 'ullage resume' ends that"));
        }
        Decision decision = admission(devices, surveyed).decide(pod, attempt.process(), present);
        if (!open.isEmpty() && attempt.answers().size() < MAX_QUESTIONS) {
            return plugins.prefer(open.get(0))
                    .thenComposeAsync(
                            answer -> {
                                attempt.answers().put(open.get(0), answer);
                                return decide(attempt, surveyed);
                            },
                            host);
        }
        if (decision instanceof Decision.Refused refused) {
            // What stands in its way may have ended since the last survey.
            return surveyed
                    ? refuse(pod, refused.refusal())
                    : host.surveyNow().thenCompose(unused -> decide(attempt, true));
        }
        Optional<Refusal> tooLarge = PodFootprints.obstacleTo(pod, table::allocations);
        if (tooLarge.isPresent()) {
            return refuse(pod, tooLarge.get());
        }
        var allocation = new Allocation(pod, ((Decision.Granted) decision).grant(), attempt.process());
        return commit(List.of(allocation), false).thenApply(placed -> {
            refusalsLogged.remove(new Request(pod));
            if (!allocation.equals(present)) {
                events.add(
                        present == null
                                ? PendingEvent.admitted(allocation, "")
                                : new PendingEvent(Event.Kind.RESIZED, pod.fullName(), allocation.describe()));
            }
            return new Verdict.Admitted(placed.get(0));
        });
    }

    private Admission admission(Devices devices, boolean surveyed) {
        return new Admission(table.node(), table.totals(), devices, host.headroom(), host.unrequestedBytes(surveyed));
    }

    /** A client that waits for room asks again and again, and is logged once. */
    private CompletableFuture<Verdict> refuse(Pod pod, Refusal refusal) {
        if (refusalsLogged.size() == MAX_REFUSALS_KEPT) {
            refusalsLogged.clear();
        }
        if (!refusal.reason().equals(refusalsLogged.put(new Request(pod), refusal.reason()))) {
            events.add(Event.Kind.REFUSED, pod, refusal.reason() + ": " + refusal.message());
        }
        return CompletableFuture.completedFuture(new Verdict.Refused(refusal));
    }

    /** Admits pods with the grants that they bring, all or none. One that is there already is passed over. */
    CompletableFuture<List<RunningWorkload>> adopt(List<Allocation> allocations) {
        return turns.takeAlone(() -> {
            var trial = new Admission(
                    table.node(),
                    new AllocationTotals(table.allocations()),
                    plugins.devices(),
                    host.headroom(),
                    host.unrequestedBytes(false));
            List<Allocation> fresh = allocations.stream()
                    .filter(allocation -> table.find(allocation.uid())
                            .filter(allocation::holdsTheSameAs)
                            .isEmpty())
                    .toList();
            for (Allocation allocation : fresh) {
                Optional<String> obstacle = table.find(allocation.uid())
                        .map(present -> "its uid is that of " + present.pod().fullName()
                                + "; delete that, and import all of a kubelet's files in one command")
                        .or(() -> trial.obstacleTo(allocation).map(Refusal::message));
                if (obstacle.isPresent()) {
                    throw Failure.failed("nothing was imported, because of "
                            + allocation.pod().fullName() + ": " + obstacle.get());
                }
                trial.totals().add(allocation);
            }
            return commit(fresh, false).thenApply(placed -> {
                fresh.forEach(allocation -> events.add(PendingEvent.admitted(allocation, "from a checkpoint, ")));
                return placed;
            });
        });
    }

    CompletableFuture<Void> repair() {
        return turns.takeAlone(() -> {
            List<Repair.Move> moves = Repair.of(table.allocations(), table.node(), plugins.devices());
            return commit(moves.stream().map(Repair.Move::to).toList(), true)
                    .thenRun(() -> moves.forEach(
                            move -> events.add(Event.Kind.REPAIRED, move.to().pod(), move.describe())));
        });
    }

    /** What they are granted is held for them from now, and is free again if they fail. */
    @SuppressWarnings("FutureReturnValueIgnored") // The order gets both outcomes.
    private CompletableFuture<List<RunningWorkload>> commit(List<Allocation> allocations, boolean repair) {
        if (allocations.isEmpty()) {
            return CompletableFuture.completedFuture(List.of());
        }
        allocations.forEach(table.totals()::add);
        if (allocations.stream()
                .anyMatch(allocation -> !allocation.exclusiveCpus().isEmpty())) {
            host.publish(); // The guard takes batch off those CPUs meanwhile.
        }
        var done = new CompletableFuture<List<RunningWorkload>>();
        // Attached before the order goes out, so that its result reaches the conductor in its place among the surveys.
        CompletableFuture<List<RunningWorkload>> settled = done.whenCompleteAsync(
                (placed, error) -> {
                    allocations.forEach(table.totals()::remove);
                    if (error == null) {
                        placed.forEach(table::settle);
                    }
                    host.publish();
                },
                host);
        plugins.allocate(allocations).whenComplete((answered, error) -> {
            if (error == null) {
                host.submit(new ApplyRequest(answered, repair, done));
            } else {
                done.completeExceptionally(error);
            }
        });
        return settled;
    }
}
