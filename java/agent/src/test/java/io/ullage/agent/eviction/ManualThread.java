package io.ullage.agent.eviction;

import io.ullage.agent.state.EventSink;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.PendingEvent;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.Executor;

/** A clock and a thread that move only when a test says so, and the log that they write. */
final class ManualThread implements Executor, EventSink {
    final List<String> log = new ArrayList<>();
    private final Deque<Runnable> tasks = new ArrayDeque<>();
    long nowNs;

    static Allocation job(String name) {
        PodResources demand = PodResources.of(Container.of("main", Container.Role.APP, Resources.NONE, Resources.NONE));
        return new Allocation(
                new Pod(name, "default", name, Level.RECLAIMED, 0, Duration.ofSeconds(5), demand),
                Grant.NONE,
                new ProcessId(1, 1));
    }

    /** Takes a step every 10 ms. */
    void pass(long millis, Runnable step) {
        for (long left = millis; left > 0; left -= 10) {
            nowNs += 10_000_000;
            while (!tasks.isEmpty()) {
                tasks.removeFirst().run();
            }
            step.run();
        }
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    @Override
    public void add(PendingEvent note) {
        log.add(note.kind().label() + " " + note.workload().replace("default/", ""));
    }

    @Override
    public void addFailure(Throwable error) {
        log.add("failed");
    }
}
