package io.ullage.agent.eviction;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.ullage.agent.state.EventSink;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.PendingEvent;
import io.ullage.core.workload.Release;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * Knows every workload that is on its way out: its deadline, whether its eviction was refused, and whether that has
 * been logged. It never blocks, and is for one thread, on which the evictors' answers are delivered too.
 */
public final class EvictionCoordinator {
    private static final long IDLE_NS = TimeUnit.SECONDS.toNanos(1);
    private static final long RETRY_NS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final long ASK_AGAIN_NS = TimeUnit.SECONDS.toNanos(30);

    /** Follows the workloads that this agent ends itself. */
    public interface Listener {
        /** Called when one begins to be ended, and whenever its processes are seen to have exited or to be back. */
        void onProgress(Eviction eviction, boolean exited);

        /** Called after its release, once no signal is on its way that could hit a later workload with its uid. */
        default void onFinished(Allocation victim) {}
    }

    private final Evictor local;
    private final Evictor evictor;
    private final LongSupplier clockNs;
    private final Executor thread;
    private final EventSink log;
    private final Listener listener;
    private final Map<String, Departure> departures = new LinkedHashMap<>();
    private final Map<String, Long> refusedNs = new HashMap<>();
    private long lastExitNs;

    /**
     * @param local carries out deletions, and kills a deleted pod whose memory cannot wait
     * @param evictor carries out evictions; the same one for an agent that runs alone
     */
    public EvictionCoordinator(
            Evictor local, Evictor evictor, LongSupplier clockNs, Executor thread, EventSink log, Listener listener) {
        this.listener = listener;
        this.local = local;
        this.evictor = evictor;
        this.clockNs = clockNs;
        this.thread = thread;
        this.log = log;
        lastExitNs = clockNs.getAsLong();
    }

    /**
     * Completes with whether the victim goes. One that is leaving already is changed only by a shortage or a full disk.
     */
    public CompletableFuture<Boolean> evict(Eviction eviction) {
        Departure present = departures.get(eviction.victim().uid());
        boolean isShortage = eviction.cause() == Eviction.Cause.SHORTAGE;
        if (present == null || (isShortage && !present.local)) {
            Departure departure = begin(eviction, evictor.equals(local));
            departure.logged = present != null && present.logged;
            ask(departure);
            return departure.goes;
        }
        boolean mayHurry = evictor.equals(local) && !present.isKilled() && !present.released;
        if (mayHurry && isShortage) {
            present.eviction = eviction.withGrace(present.eviction.grace());
        }
        if (mayHurry && eviction.grace().isZero() && (isShortage || eviction.cause() == Eviction.Cause.FULL_DISK)) {
            kill(present);
        }
        return present.goes;
    }

    /** Completes once it has gone. A kubelet's pod is deleted only when it has gone, and so gets no signal. */
    public CompletableFuture<?> delete(Allocation allocation) {
        Departure departure = departures.get(allocation.uid());
        if (departure == null || !departure.local) {
            departure = begin(Eviction.of(allocation, Eviction.Cause.DELETION, ""), true);
            if (allocation.pod().origin().kind() == Origin.Kind.KUBELET) {
                departure.result = Evictor.Result.ALREADY_GONE;
                note(departure, Evictor.Progress.EXITED);
            } else {
                ask(departure);
            }
        }
        return departure.goes;
    }

    private Departure begin(Eviction eviction, boolean isLocal) {
        var departure = new Departure(eviction, isLocal, clockNs.getAsLong());
        departures.put(eviction.victim().uid(), departure);
        if (isLocal) {
            listener.onProgress(eviction, false);
        }
        return departure;
    }

    /** Ends the grace of the victims of a shortage. */
    void hurry() {
        for (Departure departure : List.copyOf(departures.values())) {
            if (!departure.eviction.isForMemory() || departure.released) {
                continue;
            }
            if (departure.local && !departure.isKilled()) {
                kill(departure);
            } else if (!departure.isSignalledHere() && departure.result == Evictor.Result.BEGUN) {
                killDeletedPod(departure);
            }
        }
    }

    /** A kubelet takes seconds to stop a pod that the API server has deleted. It still does the cleaning up. */
    private void killDeletedPod(Departure departure) {
        departure.killedAheadOfKubelet = true;
        departure.eviction = departure.eviction.withoutGrace();
        call(departure, () -> local.evict(departure.eviction), unused -> departure.checkLater(clockNs.getAsLong()));
    }

    private void kill(Departure departure) {
        departure.eviction = departure.eviction.withoutGrace();
        departure.result = null;
        ask(departure);
    }

    private void ask(Departure departure) {
        Eviction asked = departure.eviction;
        call(departure, () -> (departure.local ? local : evictor).evict(asked), outcome -> {
            record(departure, asked, outcome);
            // The answer to SIGTERM may come after the kill has been asked for.
            if (asked.grace().isZero() == departure.isKilled()) {
                departure.result = outcome.result();
                departure.sinceNs = clockNs.getAsLong();
                departure.checkLater(departure.sinceNs);
            }
            if (outcome.result() == Evictor.Result.REFUSED) {
                refuse(departure);
            } else if (!departure.local) {
                departure.goes.complete(true);
            } else if (outcome.result() == Evictor.Result.ALREADY_GONE) {
                note(departure, Evictor.Progress.EXITED);
            }
        });
    }

    /** A local call that fails is made again, since a want of descriptors must not spare a victim. */
    @SuppressWarnings("FutureReturnValueIgnored") // This is where those futures end.
    private <T> void call(Departure departure, Supplier<CompletableFuture<T>> call, Consumer<T> then) {
        departure.callsPending++;
        completedFuture(call)
                .thenCompose(Supplier::get)
                .whenCompleteAsync(
                        (answer, error) -> {
                            departure.callsPending--;
                            if (error == null) {
                                then.accept(answer);
                                return;
                            }
                            log.addFailure(error);
                            departure.dueNs = clockNs.getAsLong() + RETRY_NS;
                            if (!departure.isSignalledHere()) {
                                refuse(departure);
                            }
                        },
                        thread);
    }

    private void record(Departure departure, Eviction eviction, Evictor.Outcome outcome) {
        Allocation victim = eviction.victim();
        // An applied pod loses its place even if nothing runs in it, and the kernel's kill has happened already.
        boolean happened = outcome.result() == Evictor.Result.BEGUN
                || eviction.cause() == Eviction.Cause.OOM_KILL
                || (departure.local && victim.pod().origin().isOwn() && victim.process() == null);
        String reason = outcome.lead() + eviction.reason();
        if (eviction.cause() == Eviction.Cause.DELETION || departure.logged) {
            return;
        } else if (happened) {
            add(Event.Kind.EVICTED, eviction, reason);
            departure.logged = true;
        } else if (outcome.result() == Evictor.Result.DRY_RUN) {
            add(Event.Kind.SPARED, eviction, "it would be evicted: " + reason);
            departure.logged = true;
        } else if (outcome.result() == Evictor.Result.REFUSED) {
            add(Event.Kind.SPARED, eviction, reason);
        }
    }

    private void add(Event.Kind kind, Eviction eviction, String reason) {
        log.add(new PendingEvent(kind, eviction.victim().pod().fullName(), reason).with(eviction.ranking()));
    }

    private void refuse(Departure departure) {
        // A budget that holds against an eviction for load gives way to a shortage.
        if (departures.remove(departure.eviction.victim().uid(), departure) && departure.eviction.isForMemory()) {
            refusedNs.put(departure.eviction.victim().uid(), clockNs.getAsLong());
        }
        departure.goes.complete(false);
    }

    private void note(Departure departure, Evictor.Progress progress) {
        boolean exited = progress == Evictor.Progress.EXITED;
        if (exited != departure.hasExited()) {
            lastExitNs = exited ? clockNs.getAsLong() : lastExitNs;
            if (departure.local) {
                listener.onProgress(departure.eviction, exited);
            }
        }
        departure.progress = progress;
        departure.checkLater(clockNs.getAsLong());
    }

    /** @param oomKillsEndJobs whether a job counts as evicted if the kernel has killed any of its processes */
    public void onRelease(Release release, boolean oomKillsEndJobs) {
        Allocation allocation = release.allocation();
        Departure departure = departures.get(allocation.uid());
        boolean wasTerminated = departure != null && departure.local;
        if (release.oomKilled() && oomKillsEndJobs && allocation.isBatch() && !wasTerminated) {
            Eviction oomKill = Eviction.afterOomKill(allocation);
            add(Event.Kind.EVICTED, oomKill, oomKill.reason());
        }
        log.add(new PendingEvent(Event.Kind.RELEASED, allocation.pod().fullName(), describe(release, wasTerminated)));
        refusedNs.remove(allocation.uid());
        if (departure != null) {
            departure.released = true;
        }
    }

    private static String describe(Release release, boolean wasTerminated) {
        if (release.allocation().pod().origin().kind() == Origin.Kind.KUBELET) {
            return "the pod has gone";
        } else if (wasTerminated) {
            return "it was told to end";
        }
        return release.oomKilled()
                ? "it ran into a memory cap, and the kernel killed a process of it"
                : "its last process ended";
    }

    /** Does what is due, and returns when the next thing is. */
    public long step() {
        long nowNs = clockNs.getAsLong();
        long waitNs = IDLE_NS;
        refusedNs.values().removeIf(atNs -> nowNs - atNs > ASK_AGAIN_NS);
        for (Departure departure : List.copyOf(departures.values())) {
            if (departure.isFinished(nowNs)) {
                departures.remove(departure.eviction.victim().uid());
                local.forget(departure.eviction.victim());
                listener.onFinished(departure.eviction.victim());
                departure.goes.complete(true);
            } else if (departure.hasOutstayedDeletion(nowNs)) {
                local.forget(departure.eviction.victim());
                refuse(departure);
            } else if (departure.isSignalledHere()) {
                waitNs = Math.min(waitNs, advance(departure, nowNs));
            }
        }
        return nowNs + waitNs;
    }

    /** Returns how long it can now be left alone. The answer to a call wakes the thread by itself. */
    private long advance(Departure departure, long nowNs) {
        // What appears in another manager's cgroup after the victim has exited is a new job.
        boolean isOver = departure.hasExited()
                && !departure.eviction.victim().pod().origin().isOwn();
        if (departure.isOverdue(nowNs) && !departure.released) {
            kill(departure);
        } else if (departure.callsPending > 0 || isOver) {
            return IDLE_NS;
        } else if (nowNs - departure.dueNs < 0) {
            long untilKillNs = departure.graceEndNs() - nowNs;
            return Math.min(departure.dueNs - nowNs, untilKillNs > 0 ? untilKillNs : IDLE_NS);
        } else if (departure.result == null && !departure.released) {
            ask(departure);
        } else {
            call(departure, () -> local.check(departure.eviction), progress -> note(departure, progress));
        }
        return IDLE_NS;
    }

    /** Returns whether this agent is ending it. */
    boolean isLeaving(String uid) {
        Departure departure = departures.get(uid);
        return departure != null && departure.local;
    }

    /** Returns whether evicting it for a shortage could bring back memory that is not on its way already. */
    boolean isCandidate(String uid) {
        Departure departure = departures.get(uid);
        return departure == null
                ? !refusedNs.containsKey(uid)
                : !departure.eviction.isForMemory() && !departure.isKilled() && !departure.hasExited();
    }

    long returningBytes() {
        long nowNs = clockNs.getAsLong();
        return departures.values().stream()
                .mapToLong(each -> each.returningBytes(nowNs))
                .sum();
    }

    /** Returns when a victim was last seen to have exited. A reading from before then still counts its memory. */
    long lastExitNs() {
        return lastExitNs;
    }

    public CpuBoost boost() {
        long nowNs = clockNs.getAsLong();
        return departures.values().stream()
                .map(each -> each.boost(nowNs))
                .max(Comparator.naturalOrder())
                .orElse(CpuBoost.NONE);
    }
}
