package io.ullage.agent.simulation;

import io.ullage.agent.queue.JobRequest;
import io.ullage.agent.queue.Launcher;
import io.ullage.agent.queue.Report;
import io.ullage.core.job.AttemptEnd;
import io.ullage.core.job.JobCommand;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.job.JobUsage;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Does what {@code ullage batch} does, a step at each tick, and outlasts the agent as that does. */
final class FakeLauncher {
    /** Holds the orders that have yet to be read. Those of an agent that was killed are lost. */
    private final class Connection implements Launcher {
        final SimulatedAgent agent;
        final Deque<Runnable> orders = new ArrayDeque<>();

        Connection(SimulatedAgent agent) {
            this.agent = agent;
        }

        @Override
        public void await(String notice) {
            orders.add(() -> dropChildIf(this == entry));
        }

        @Override
        public void start(Duration grace, int retriesLeft) {
            orders.add(FakeLauncher.this::startChild);
        }

        @Override
        public void exec(String uid, Hints hints) {
            orders.add(FakeLauncher.this::becomeCommand);
        }

        @Override
        public void ending(AttemptEnd.Ending told, int retriesLeft) {
            invariants.condemned.add(child);
            orders.add(() -> {
                ending = told;
                mayRetry = retriesLeft > 0;
            });
        }

        @Override
        public void retry(String notice) {
            orders.add(() -> {
                invariants.require(state == Report.State.EXITED, uid() + " was retried while it ran");
                report(Report.State.WAITING);
            });
        }

        @Override
        public void exit(Integer status, String notice) {
            orders.add(this == entry ? () -> child.alive = false : () -> end(status));
        }
    }

    final JobRequest request;
    boolean hasExited;

    /** The agent that has told a caller that it is deleted. */
    SimulatedAgent deletedBy;

    /** Whether it may rightly end with a retry left: it was deleted or killed, or has a deadline. */
    private boolean mayBeEnded;

    private final FakeHost host;
    private final Invariants invariants;
    private final SplittableRandom random;
    private Connection connection;
    private Connection entry;
    private Report.State state = Report.State.WAITING;
    private FakeProcess child;
    private AttemptEnd.Ending ending;
    private boolean mayRetry;
    private int attempts;
    private int ticksOfWork = -1;
    private int status;
    private int stoppedTicks;

    FakeLauncher(int number, FakeHost host, Invariants invariants, SplittableRandom random) {
        this.host = host;
        this.invariants = invariants;
        this.random = random;
        Pod pod = FakeHost.pod("j" + number, Level.RECLAIMED, 0).withPriority(random.nextInt(2));
        var identity = new JobIdentity(
                pod.uid(),
                pod.namespace(),
                pod.name(),
                false,
                JobIdentity.Kind.BATCH,
                random.nextInt(3),
                new ProcessId(1_000_000 + number, 1),
                JobCommand.of(List.of(random.nextBoolean() ? "xz" : "make"), number),
                host.runtime.now());
        long nowNs = host.runtime.nowNs();
        mayBeEnded = random.nextInt(6) == 0;
        Long deadlineNs = mayBeEnded ? nowNs + TimeUnit.SECONDS.toNanos(random.nextInt(10)) : null;
        request = new JobRequest(identity, pod, nowNs, random.nextInt(3), true, true, deadlineNs, null);
        host.launchers.add(identity.launcher());
    }

    String uid() {
        return request.identity().uid();
    }

    void tick(SimulatedAgent agent) {
        if (hasExited || stoppedTicks-- > 0) {
            return;
        }
        if (connection != null && connection.agent != agent) {
            connection = null;
            dropChildIf(entry != null);
        }
        if (connection == null && random.nextInt(3) == 0) {
            connection = new Connection(agent);
            report(state);
        }
        Stream.of(connection, entry).filter(Objects::nonNull).toList().forEach(this::obey);
        if (!hasExited && state == Report.State.RUNNING) {
            work();
        }
    }

    private void obey(Connection from) {
        while (!hasExited && !from.orders.isEmpty()) {
            from.orders.removeFirst().run();
        }
    }

    private void work() {
        if (ticksOfWork > 0 && --ticksOfWork == 0 && child.alive && child.terminatedNs == null) {
            child.alive = false;
            status = 0;
        }
        if (!child.alive) {
            entry = null;
            report(Report.State.EXITED);
            if (connection == null && !mayRetry) {
                mayBeEnded = true;
                end(null);
            }
        }
    }

    private void report(Report.State next) {
        state = next;
        Connection to = connection;
        if (to != null) {
            var exit = state == Report.State.EXITED ? new Report.Exit(status, JobUsage.NONE, false, -1) : null;
            var report = new Report(
                    request,
                    state,
                    request.identity().launcher(),
                    attempts,
                    state == Report.State.WAITING ? null : ending,
                    exit);
            to.agent.conductor.jobs().post(queue -> queue.onReport(report, to));
        }
    }

    private void startChild() {
        if (state != Report.State.WAITING) {
            return;
        }
        state = Report.State.RUNNING;
        attempts++;
        ending = null;
        mayRetry = false;
        status = 1;
        ticksOfWork = -1;
        child = host.kernel.start(request.pod());
        child.ignoresTerm = random.nextBoolean();
        Connection own = new Connection(connection.agent);
        ProcessId id = child.id;
        entry = own;
        own.agent
                .conductor
                .jobs()
                .post(queue -> queue.onEntry(uid(), request.identity().user(), id, own));
    }

    private void becomeCommand() {
        if (entry == null) {
            return;
        }
        entry = null;
        ticksOfWork = random.nextInt(1, 30);
        long running = host.kernel.living().stream()
                .filter(process -> process.pod.uid().equals(uid()))
                .count();
        invariants.require(running <= 1, uid() + " ran twice at once");
        invariants.require(child.confined || !child.alive, uid() + " ran unconfined");
        invariants.require(attempts <= request.retries() + 1, uid() + " ran more often than it may");
        invariants.require(deletedBy != connection.agent || !child.alive, uid() + " ran after its deletion");
    }

    private void dropChildIf(boolean wasRefused) {
        if (wasRefused) {
            entry = null;
            child.alive = false;
            attempts--;
            report(Report.State.WAITING);
        }
    }

    /** As Ctrl-Z does, for longer than the agent keeps its room. */
    void stop() {
        stoppedTicks = state == Report.State.WAITING ? random.nextInt(80) : 0;
    }

    void condemn() {
        mayBeEnded = true;
        invariants.condemned.add(child);
    }

    void kill() {
        mayBeEnded = true;
        end(null);
    }

    private void end(Integer ordered) {
        boolean hasRunOut = ordered == null ? state == Report.State.EXITED : attempts > request.retries();
        invariants.require(mayBeEnded || hasRunOut, uid() + " was lost, after " + attempts + " attempts");
        hasExited = true;
        host.launchers.remove(request.identity().launcher());
        if (child != null) {
            invariants.condemned.add(child);
            child.alive = false;
        }
        Connection closed = connection;
        if (closed != null) {
            closed.agent.conductor.jobs().post(queue -> queue.onLauncherGone(uid(), closed));
        }
    }
}
