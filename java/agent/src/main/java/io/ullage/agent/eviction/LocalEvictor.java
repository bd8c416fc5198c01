package io.ullage.agent.eviction;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.agent.threads.Worker;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.Termination;
import io.ullage.linux.process.Signal;
import io.ullage.linux.process.UntilStable;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.agrona.CloseHelper;

/**
 * Signals workloads itself. Victims of a shortage have a thread of their own, so that they never wait behind a crowd of
 * deletions. Neither of the two threads waits for a victim to exit, for a disk or for systemd.
 */
public final class LocalEvictor implements Evictor, AutoCloseable {

    /** What has been done to one victim. */
    private static final class Victim {
        /** A process that has begun to exit is no longer listed in its cgroup, though it still holds its memory. */
        final Set<ProcessId> processes = ConcurrentHashMap.newKeySet();

        final Set<ProcessId> warned = ConcurrentHashMap.newKeySet();
        final AtomicBoolean unitStopped = new AtomicBoolean();
        final AtomicBoolean favoured = new AtomicBoolean();
        volatile boolean found;
    }

    private final Backend backend;
    private final Termination termination;
    private final EventSink events;
    private final Map<String, Victim> victims = new ConcurrentHashMap<>();
    private final Worker urgent;
    private final Worker routine;
    private final Worker blocking;

    public LocalEvictor(AgentRuntime runtime, Backend backend, EventSink events) {
        this.backend = backend;
        this.events = events;
        termination = backend.termination();
        urgent = runtime.worker("evictor");
        routine = runtime.worker("terminator");
        blocking = runtime.worker("stopper");
        urgent.execute(runtime::favourThisThread);
    }

    @Override
    public CompletableFuture<Outcome> evict(Eviction eviction) {
        Victim victim = victims.computeIfAbsent(eviction.victim().uid(), uid -> new Victim());
        boolean isUnit = termination.isUnit(eviction.victim());
        if (eviction.grace().isZero()) {
            if (isUnit) {
                inBackground(() -> stopUnit(eviction, victim));
            }
            return outcomeOf(() -> kill(eviction, victim), eviction, victim, threadFor(eviction));
        }
        return isUnit
                ? outcomeOf(() -> stopUnitOrTerminate(eviction, victim), eviction, victim, blocking)
                : outcomeOf(() -> terminate(eviction, victim), eviction, victim, threadFor(eviction));
    }

    private Worker threadFor(Eviction eviction) {
        return eviction.isForMemory() ? urgent : routine;
    }

    private static CompletableFuture<Outcome> outcomeOf(
            Runnable step, Eviction eviction, Victim victim, Worker thread) {
        String lead = eviction.grace().isZero() ? "killed " : "told to end, ";
        return CompletableFuture.runAsync(step, thread)
                .thenApply(unused -> new Outcome(
                        victim.found ? Result.BEGUN : Result.ALREADY_GONE,
                        eviction.cause() == Eviction.Cause.SHORTAGE ? lead : ""));
    }

    private List<ProcessId> list(Eviction eviction, Victim victim) {
        List<ProcessId> listed = backend.workloads().latestProcesses(eviction.victim());
        victim.processes.addAll(listed);
        victim.found |= !listed.isEmpty();
        return listed;
    }

    /** A stopped process would not see the signal until it was continued. */
    private void terminate(Eviction eviction, Victim victim) {
        for (ProcessId process : list(eviction, victim)) {
            if (!victim.warned.contains(process)) {
                backend.processes().send(Signal.TERM, process);
                victim.warned.add(process);
            }
            backend.processes().send(Signal.CONT, process);
        }
        termination.thaw(eviction.victim());
    }

    private void kill(Eviction eviction, Victim victim) {
        victim.favoured.set(false);
        termination.killAndReap(() -> list(eviction, victim));
        UntilStable.overAll(
                () -> list(eviction, victim), process -> backend.processes().send(Signal.KILL, process));
        termination.killCgroup(eviction.victim());
        termination.thaw(eviction.victim());
    }

    private void stopUnitOrTerminate(Eviction eviction, Victim victim) {
        list(eviction, victim);
        termination.thaw(eviction.victim());
        try {
            stopUnit(eviction, victim);
        } catch (Failure unanswered) {
            events.addFailure(unanswered);
            terminate(eviction, victim);
        }
    }

    private void stopUnit(Eviction eviction, Victim victim) {
        if (victim.unitStopped.compareAndSet(false, true)) {
            termination.stopUnit(
                    eviction.victim(), eviction.cause() == Eviction.Cause.DELETION ? null : eviction.reason());
        }
    }

    @Override
    public CompletableFuture<Progress> check(Eviction eviction) {
        Victim victim = requireNonNull(victims.get(eviction.victim().uid()));
        return CompletableFuture.supplyAsync(() -> check(eviction, victim), threadFor(eviction));
    }

    private Progress check(Eviction eviction, Victim victim) {
        boolean killed = eviction.grace().isZero();
        victim.processes.removeIf(process -> !backend.processes().isAlive(process));
        // Any that are left may have started others, which only a new listing shows.
        List<ProcessId> listed = victim.processes.isEmpty()
                ? backend.workloads().latestProcesses(eviction.victim())
                : backend.workloads().processes(eviction.victim());
        for (ProcessId process : listed) {
            if (killed && !victim.processes.contains(process)) {
                backend.processes().send(Signal.KILL, process);
            }
            victim.processes.add(process);
        }
        if (victim.processes.isEmpty()) {
            return Progress.EXITED;
        }
        termination.thaw(eviction.victim());
        if (!backend.processes().anyRunnable(victim.processes)) {
            return Progress.WAITING;
        }
        if (victim.favoured.compareAndSet(false, true)) {
            inBackground(() -> termination.favour(eviction.victim(), List.copyOf(victim.processes), killed));
        }
        return Progress.RUNNABLE;
    }

    private void inBackground(Runnable step) {
        blocking.runUnlessBusy(() -> events.attempt(step));
    }

    @Override
    public void forget(Allocation victim) {
        victims.remove(victim.uid());
    }

    @Override
    public void close() {
        CloseHelper.closeAll(urgent, routine, blocking);
    }
}
