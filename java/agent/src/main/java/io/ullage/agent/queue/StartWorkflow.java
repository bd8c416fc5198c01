package io.ullage.agent.queue;

import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.core.job.AttemptEnd;
import io.ullage.core.queue.QueuePolicy;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Runs the queue's policy whenever something has changed, and takes the jobs that it starts through admission. */
final class StartWorkflow {
    private static final long PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long SETBACK_NS = TimeUnit.MILLISECONDS.toNanos(400);

    /** Admission cannot count a job until its process is known, so only a few are on their way at a time. */
    private static final int MAX_STARTING = 8;

    /** These bound the admissions that pass the queue by. */
    private static final int MAX_OWNERS_AT_ONCE = 256;

    private static final int MAX_MEMBERS_AT_ONCE = 32;

    /** A launcher that takes longer to start its child is stopped, and must not keep its room. */
    private static final long ENTRY_NS = TimeUnit.SECONDS.toNanos(5);

    /** After a restart nothing starts until the launchers are back, or none has come for this long. */
    private static final long RETURN_NS = TimeUnit.SECONDS.toNanos(5);

    private final JobTable table;
    private final Workloads workloads;
    private final JobMeter meter;
    private final RoomEstimator rooms;
    private final Executor thread;
    private final Map<Integer, Long> servedNs = new HashMap<>();
    private final Map<Boolean, QueuePolicy.Round> rounds = new HashMap<>();
    private final List<Job> arrivals = new ArrayList<>();
    private long roundNs;
    private long returnedNs;
    private boolean awaitsReturns = true;

    StartWorkflow(JobTable table, Workloads workloads, JobMeter meter, RoomEstimator rooms, Executor thread) {
        this.table = table;
        this.workloads = workloads;
        this.meter = meter;
        this.rooms = rooms;
        this.thread = thread;
        roundNs = table.nowNs();
        returnedNs = roundNs;
    }

    /** Puts a job in the queue, or back in it. */
    void enqueue(Job job) {
        if (job.phase == Job.Phase.ABSENT && !job.isNew) {
            returnedNs = table.nowNs();
        }
        table.move(job, Job.Phase.WAITING);
        arrivals.add(job);
    }

    /** Says that launchers can reach the agent from now on. */
    void open() {
        returnedNs = table.nowNs();
    }

    /** Does what is due, and returns how long it is until the next thing. */
    long step(long nowNs) {
        rooms.step(nowNs, rounds.values().stream().anyMatch(QueuePolicy.Round::awaitsCpu));
        awaitsReturns &= !table.in(Job.Phase.ABSENT).isEmpty() && nowNs - returnedNs < RETURN_NS;
        for (Job job : List.copyOf(table.in(Job.Phase.STARTING))) {
            if (!job.attempt.isAdmitting && nowNs - job.attempt.memory.startedNs() > ENTRY_NS) {
                table.move(job, Job.Phase.ABSENT);
            }
        }
        if (table.takeChange() || nowNs - roundNs >= PERIOD_NS) {
            roundNs = nowNs;
            rounds.clear();
            if (table.waiting().size() > 0 && !awaitsReturns) {
                decide(false, nowNs);
                if (!workloads.isPaused()) {
                    decide(true, nowNs);
                }
            }
        }
        arrivals.forEach(this::acknowledge);
        arrivals.clear();
        boolean isIdle =
                table.waiting().size() == 0 && table.in(Job.Phase.STARTING).isEmpty();
        return isIdle ? Long.MAX_VALUE : PERIOD_NS - (nowNs - roundNs);
    }

    private void decide(boolean borrows, long nowNs) {
        long unrequestedBytes = meter.unrequestedBytes();
        QueuePolicy.Round round = QueuePolicy.decide(
                new QueuePolicy.Input(
                        table.waiting(),
                        table.started(borrows),
                        rooms.room(borrows),
                        table.peaks(),
                        servedNs,
                        MAX_STARTING
                                - countStarting(
                                        job -> requireNonNull(job.request).waits()),
                        queued -> refusalOf(table.find(queued.uid()).orElseThrow(), unrequestedBytes),
                        nowNs),
                borrows);
        rounds.put(borrows, round);
        round.starts().forEach(this::start);
    }

    private Optional<String> refusalOf(Job job, long unrequestedBytes) {
        if (table.nowNs() - job.setbackUntilNs < 0) {
            return Optional.of(job.setback);
        }
        Optional<Refusal> refusal = workloads.refusalOf(job.pod(), unrequestedBytes);
        if (job.isNew && !job.isFromBatch()) {
            refusal.ifPresent(first -> workloads.logRefusal(job.pod(), first));
        }
        return refusal.map(StartWorkflow::describeWait);
    }

    /** The advice after the semicolon is for a caller who does not wait. */
    private static String describeWait(Refusal refusal) {
        return refusal.reason() + ": " + refusal.message().replaceFirst(";.*", "");
    }

    /** A backlog would fill the terminal, so {@code batch} speaks only if it waits alone and no job is in its way. */
    private void acknowledge(Job job) {
        if (job.phase == Job.Phase.WAITING) {
            boolean speaks = job.isNew
                    && (!job.isFromBatch()
                            || (table.waiting().size() == 1
                                    && table.started(true).isEmpty()));
            job.tell(launcher -> launcher.await(speaks ? "waiting: " + whyWaiting(job) : null));
        }
        job.isNew = false;
    }

    String whyWaiting(Job job) {
        if (job.phase == Job.Phase.ABSENT) {
            return "its launcher is stopped, or has not yet found the agent again";
        } else if (job.phase == Job.Phase.STARTING) {
            return "it is starting";
        } else if (job.borrows && workloads.isPaused()) {
            return "lending is paused; 'ullage resume' ends that";
        } else if (awaitsReturns) {
            return "the agent has restarted, and the jobs that were waiting are coming back";
        }
        return Optional.ofNullable(rounds.get(job.borrows))
                .map(round -> round.reasons().get(job.uid()))
                .orElse("other jobs are ahead of it");
    }

    Optional<Refusal> takesKeptRoom(Pod pod) {
        return Optional.ofNullable(rounds.get(pod.isBatch()))
                .flatMap(QueuePolicy.Round::kept)
                .flatMap(kept -> kept.problemWith(pod));
    }

    private void start(QueuePolicy.Start start) {
        Job job = table.find(start.job().uid()).orElseThrow();
        servedNs.put(job.record.identity().user(), table.nowNs());
        job.record = job.record.explained(null, start.expectedBytes());
        begin(job);
        job.attempt.sizeBytes = start.sizeBytes();
        if (job.isFromBatch()) {
            int retriesLeft =
                    requireNonNull(job.request).retries() - job.record.account().attempts();
            job.tell(launcher -> launcher.start(job.pod().grace(), retriesLeft));
        } else {
            admit(job, requireNonNull(job.process), requireNonNull(job.launcher), meter.unrequestedBytes());
        }
    }

    private int countStarting(Predicate<Job> which) {
        return (int) table.in(Job.Phase.STARTING).stream().filter(which).count();
    }

    private void begin(Job job) {
        job.attempt = new Job.Attempt(table.nowNs());
        job.attempt.highestLoanBytes = workloads.lendable().memoryBytes();
        table.move(job, Job.Phase.STARTING);
    }

    /** Admits a {@code run} that does not wait, or refuses it. */
    void admitAtOnce(Job job) {
        int user = job.record.identity().user();
        if (countStarting(other -> other.record.identity().user() == user)
                >= (job.pod().origin().user() == null ? MAX_OWNERS_AT_ONCE : MAX_MEMBERS_AT_ONCE)) {
            table.drop(job);
            job.tell(launcher -> launcher.exit(
                    Launcher.EXIT_REFUSED, "the agent has too many of your requests in hand; add --wait"));
            return;
        }
        begin(job);
        admit(job, requireNonNull(job.process), requireNonNull(job.launcher), null);
    }

    /** Admits the child that a launcher has started. */
    void enter(Job job, ProcessId child, Launcher entrant) {
        if (job.phase == Job.Phase.STARTING && !job.attempt.isAdmitting) {
            admit(job, child, entrant, meter.unrequestedBytes());
        } else {
            entrant.await(null);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The launcher gets both outcomes.
    private void admit(Job job, ProcessId process, Launcher entrant, @Nullable Long unrequestedBytes) {
        Job.Attempt attempt = job.attempt;
        attempt.isAdmitting = true;
        workloads
                .admit(job.pod(), process, unrequestedBytes)
                .whenCompleteAsync(
                        (refusal, error) -> {
                            attempt.isAdmitting = false;
                            if (error == null && refusal.isEmpty()) {
                                execute(job, attempt, entrant);
                            } else if (job.phase != Job.Phase.STARTING || job.attempt != attempt) {
                                entrant.await(null);
                            } else if (requireNonNull(job.request).waits()) {
                                putBack(
                                        job,
                                        entrant,
                                        error == null ? describeWait(refusal.get()) : Failure.describe(error));
                            } else {
                                table.drop(job);
                                entrant.exit(
                                        Launcher.EXIT_REFUSED,
                                        error == null ? refusal.get().describe() : Failure.describe(error));
                            }
                        },
                        thread);
    }

    /** A job that was cancelled meanwhile is never told to run, and its workload ends with its process. */
    private void execute(Job job, Job.Attempt attempt, Launcher entrant) {
        if (job.phase != Job.Phase.RUNNING || job.attempt != attempt) {
            entrant.exit(job.isFromBatch() ? AttemptEnd.EXIT_ENDED : Launcher.EXIT_REFUSED, null);
        } else if (job.isFromBatch()) {
            PodResources demand = job.pod().resources();
            long millicores = Math.max(demand.request(Resources.CPU), demand.limit(Resources.CPU));
            entrant.exec(job.uid(), new Launcher.Hints(job.record.account().attempts(), attempt.sizeBytes, (int)
                    Math.max(1, (millicores + 999) / 1000)));
        } else {
            entrant.exec(job.uid(), null);
        }
    }

    private void putBack(Job job, Launcher entrant, String why) {
        job.setback = why;
        job.setbackUntilNs = table.nowNs() + SETBACK_NS;
        // The launcher of batch says that it waits again once its child has gone.
        table.move(job, job.isFromBatch() ? Job.Phase.ABSENT : Job.Phase.WAITING);
        entrant.await(null);
    }
}
