package io.ullage.agent.simulation;

import com.google.common.base.Throwables;
import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import io.ullage.agent.conductor.AdmissionResult;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.core.eviction.Eviction;
import io.ullage.core.job.JobRecord;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;

/**
 * A minute of churn, bursts, leaks, pauses, failed calls, a stuck disk, clock jumps and kills of the agent, and then
 * steady load, under which all must come to rest. The same seed gives the same run.
 */
final class Simulation {
    private static final String WORLD = "world";
    private static final Duration STORM = Duration.ofSeconds(60);
    private static final Duration SETTLING = Duration.ofSeconds(40);
    private static final Duration STEADY = Duration.ofSeconds(5);
    private static final long TICK_NS = TimeUnit.MILLISECONDS.toNanos(100);

    /** So few that most workloads have a later generation. */
    private static final int NAMES = 8;

    private final SplittableRandom random;
    private final FakeHost host;
    private final Invariants invariants;
    private final List<CompletableFuture<?>> requests = new ArrayList<>();
    private final Map<String, CompletableFuture<?>> deletions = new HashMap<>();
    private final List<Runnable> delayed = new ArrayList<>();
    private final Multiset<String> eventKinds = HashMultiset.create();
    private final List<FakeLauncher> launchers = new ArrayList<>();
    private final SimulatedAdvisor advisor;
    private SimulatedAgent agent;
    private boolean storms = true;
    private long ticks;

    private Simulation(long seed) {
        random = new SplittableRandom(seed);
        host = new FakeHost(random, 4 << random.nextInt(4));
        invariants = new Invariants(host);
        advisor = new SimulatedAdvisor(host);
        agent = new SimulatedAgent(host);
    }

    /** @param broken the first invariant that did not hold */
    record Result(Multiset<String> eventKinds, Optional<String> broken) {}

    static Result run(long seed) {
        var simulation = new Simulation(seed);
        simulation.run();
        return new Result(simulation.eventKinds, simulation.invariants.firstBroken());
    }

    private void run() {
        host.runtime.stallChance = 0.02;
        host.runtime
                .dutyCycle(
                        WORLD, this::tick, error -> invariants.require(false, Throwables.getStackTraceAsString(error)))
                .start();
        live(STORM);
        calm();
        live(SETTLING);
        host.runtime.await(SETTLING, () -> launchers.stream().allMatch(launcher -> launcher.hasExited));
        live(Duration.ofSeconds(1));
        Snapshot settled = agent.conductor.snapshot();
        live(STEADY);
        invariants.require(agent.conductor.snapshot().equals(settled), "steady load moved a pool or ended a workload");
        invariants.require(requests.stream().allMatch(CompletableFuture::isDone), "a request was never answered");
        invariants.checkRest(agent);
        checkQueue();
        IntStream.range(0, NAMES)
                .mapToObj(index -> "w" + index)
                .filter(name -> !agent.uids().contains(name))
                .forEach(name -> invariants.require(
                        agent.await(agent.conductor.admit(FakeHost.pod(name, Level.SHARED, 0), null))
                                        .getNow(null)
                                instanceof AdmissionResult.Admitted,
                        "the uid " + name + " stayed taken"));
        countEvents();
    }

    private void checkQueue() {
        List<JobRecord> records = agent.await(agent.conductor.jobs().ask(control -> control.list(true, anyone -> true)))
                .join();
        for (FakeLauncher launcher : launchers) {
            List<JobRecord> own = records.stream()
                    .filter(record -> record.uid().equals(launcher.uid()))
                    .toList();
            invariants.require(
                    launcher.hasExited,
                    launcher.uid() + " starved: "
                            + own.stream()
                                    .map(record -> record.state() + " " + record.reason())
                                    .toList());
            invariants.require(
                    own.size() <= 1
                            && own.stream().allMatch(record -> record.state().hasEnded()),
                    "the account of a job that has ended is " + own);
            own.forEach(record -> eventKinds.add(
                    record.account().attempts() > 1
                            ? "job retried"
                            : "job " + record.state().label()));
        }
    }

    private void countEvents() {
        agent.events.forEach(event -> eventKinds.add(event.split(" ", -1)[0]));
    }

    private void live(Duration time) {
        long endNs = host.runtime.nowNs() + time.toNanos();
        while (host.runtime.nowNs() < endNs) {
            host.runtime.runFor(Duration.ofNanos(endNs - host.runtime.nowNs()));
            if (host.runtime.isKilled()) {
                restart();
            }
        }
    }

    /** The callers who were waiting get an error. */
    private void restart() {
        countEvents();
        requests.forEach(request -> request.cancel(false));
        invariants.deletedNs.clear();
        delayed.clear();
        host.faults.failing.clear();
        host.faults.diskIsStuck = false;
        host.runtime.revive();
        agent = new SimulatedAgent(host);
        advisor.restart();
    }

    private void calm() {
        storms = false;
        host.faults.failing.clear();
        host.faults.diskIsStuck = false;
        requests.add(agent.conductor.setPaused(false));
        for (FakeProcess process : host.kernel.living()) {
            process.alive = process.killedNs == null;
            process.undying = false;
            process.usesDisk = false;
            process.millicores = 50;
            process.bytes = FakeProcess.USUAL_BYTES;
        }
    }

    private long tick(long nowNs) {
        invariants.checkDeadlines(agent);
        if (++ticks % 10 == 0) {
            invariants.require(
                    host.measurements < 25, "the jobs were measured " + host.measurements + " times in a second");
            host.measurements = 0;
            delayed.forEach(Runnable::run);
            delayed.clear();
            advisor.advise(agent).ifPresent(this::evictLater);
        }
        launchers.forEach(launcher -> launcher.tick(agent));
        if (storms) {
            changeFaults();
            switch (random.nextInt(8)) {
                case 0, 1 -> call("w" + random.nextInt(NAMES));
                case 2 -> changeLoad();
                case 3 -> changeQueue();
                default -> {}
            }
        }
        return nowNs + TICK_NS;
    }

    /** Meanwhile the victim may end, and another workload may take its uid. */
    private void evictLater(Eviction eviction) {
        List<FakeProcess> victims = host.kernel.in(eviction.victim());
        invariants.condemned.addAll(victims);
        delayed.add(() -> requests.add(agent.conductor.evict(eviction)));
        if (eviction.victim().pod().origin().isOwn() && random.nextBoolean()) {
            victims.forEach(victim -> victim.alive = false);
            run(eviction.victim().pod());
        }
    }

    private void changeFaults() {
        Faults faults = host.faults;
        faults.failing.removeIf(call -> random.nextInt(30) == 0);
        faults.diskIsStuck &= random.nextInt(40) != 0;
        switch (random.nextInt(400)) {
            case 0, 1, 2, 3, 4, 5, 6, 7, 8, 9 ->
                faults.failing.add(Faults.Call.values()[random.nextInt(Faults.Call.values().length)]);
            case 10, 11 -> faults.diskIsStuck = true;
            case 12 -> host.runtime.killAllBut(WORLD);
            case 13 -> advisor.skewMs += random.nextLong(-100_000, 100_000);
            case 14 -> requests.add(agent.conductor.setPaused(true));
            case 15, 16, 17 -> requests.add(agent.conductor.setPaused(false));
            default -> {}
        }
    }

    private void call(String name) {
        Allocation present = agent.conductor.snapshot().withUid(name).orElse(null);
        int choice = random.nextInt(10);
        if (present != null && choice < 3) {
            delete(present);
        } else if (choice < 5 && (present == null || present.process() == null)) {
            requests.add(agent.conductor.admit(FakeHost.pod(name, Level.DEDICATED, random.nextInt(1, 3)), null));
        } else if (choice == 5) {
            startAdopted("a" + name);
        } else {
            Level level = List.of(Level.RECLAIMED, Level.RECLAIMED, Level.SHARED, Level.SHARED, Level.DEDICATED)
                    .get(random.nextInt(5));
            run(FakeHost.pod(name, level, level == Level.DEDICATED ? 1 : 0));
        }
    }

    private FakeProcess start(Pod pod) {
        FakeProcess process = host.kernel.start(pod);
        process.millicores = random.nextLong(pod.isBatch() ? host.capacity().millicores() : 100);
        process.ignoresTerm = random.nextBoolean();
        process.undying = random.nextInt(20) == 0;
        return process;
    }

    /** A command whose admission fails ends. A deletion of its uid that is under way may rightly hit it. */
    private void run(Pod pod) {
        FakeProcess process = start(pod);
        if (!deletions
                .getOrDefault(pod.uid(), CompletableFuture.completedFuture(null))
                .isDone()) {
            invariants.condemned.add(process);
        }
        CompletableFuture<AdmissionResult> answer = agent.conductor.admit(pod, process.id);
        answer.whenComplete((result, error) -> process.alive &= result instanceof AdmissionResult.Admitted);
        requests.add(answer);
    }

    /** Each has a cgroup of its own, as a unit's has. */
    private void startAdopted(String prefix) {
        String name = prefix + "-" + ticks;
        if (host.kernel.living().size() < 2 * NAMES) {
            start(FakeHost.pod(name, Level.RECLAIMED, 0).from(Origin.adopted(name)));
        }
    }

    private void delete(Allocation allocation) {
        host.kernel.living().stream()
                .filter(process -> process.pod.uid().equals(allocation.uid()))
                .forEach(invariants.condemned::add);
        host.kernel.in(allocation).forEach(process -> invariants.deletedNs.putIfAbsent(process, host.runtime.nowNs()));
        CompletableFuture<Void> gone = agent.conductor.release(allocation.uid());
        deletions.put(allocation.uid(), gone);
        requests.add(gone);
    }

    private void changeQueue() {
        List<FakeLauncher> open =
                launchers.stream().filter(launcher -> !launcher.hasExited).toList();
        if (open.isEmpty() || (open.size() < NAMES && random.nextInt(3) > 0)) {
            launchers.add(new FakeLauncher(launchers.size(), host, invariants, random));
            return;
        }
        FakeLauncher launcher = open.get(random.nextInt(open.size()));
        switch (random.nextInt(6)) {
            case 0 -> launcher.kill();
            case 1 -> launcher.stop();
            case 2 -> {
                var found = new AtomicBoolean();
                SimulatedAgent asked = agent;
                launcher.condemn();
                requests.add(asked.conductor
                        .release(launcher.uid(), null, () -> found.set(true))
                        .thenRun(() -> launcher.deletedBy = found.get() ? asked : launcher.deletedBy));
            }
            default ->
                agent.conductor.snapshot().withUid(launcher.uid()).ifPresent(job -> {
                    invariants.condemned.addAll(host.kernel.in(job));
                    requests.add(agent.conductor.evict(Eviction.of(job, Eviction.Cause.REQUEST, "")));
                });
        }
    }

    private void changeLoad() {
        List<FakeProcess> living = host.kernel.living();
        if (living.isEmpty()) {
            return;
        }
        FakeProcess process = living.get(random.nextInt(living.size()));
        switch (random.nextInt(10)) {
            case 0, 1, 2 ->
                process.millicores = process.millicores > host.capacity().millicores()
                        ? 50
                        : 3 * host.capacity().millicores();
            case 3, 4, 5 -> process.bytes += random.nextLong(FakeHost.MEMORY_BYTES / 3);
            case 6, 7 -> process.usesDisk = !process.usesDisk;
            default -> process.alive = false;
        }
    }
}
