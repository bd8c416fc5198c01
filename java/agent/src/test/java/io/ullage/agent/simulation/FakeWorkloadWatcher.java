package io.ullage.agent.simulation;

import io.ullage.agent.threads.DutyCycle;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Processes;
import io.ullage.linux.backend.WorkloadWatcher;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** Signals the exit of a fake process, up to 20 ms late. */
final class FakeWorkloadWatcher implements WorkloadWatcher {
    private static final long PERIOD_NS = TimeUnit.MILLISECONDS.toNanos(20);

    private final class Pidfd implements Watch {
        final ProcessId process;
        boolean fired;

        Pidfd(ProcessId process) {
            this.process = process;
        }

        @Override
        public boolean hasFired() {
            return fired;
        }

        @Override
        public void close() {
            open.remove(this);
        }
    }

    private final List<Pidfd> open = new ArrayList<>();
    private final Processes processes;
    private final DutyCycle thread;

    FakeWorkloadWatcher(SimulatedRuntime runtime, Processes processes, Runnable onChange) {
        this.processes = processes;
        thread = runtime.dutyCycle(
                "exit-watcher",
                nowNs -> {
                    open.forEach(pidfd -> pidfd.fired = !processes.isAlive(pidfd.process));
                    if (open.removeIf(Pidfd::hasFired)) {
                        onChange.run();
                    }
                    return nowNs + PERIOD_NS;
                },
                error -> {
                    throw new AssertionError(error);
                });
        thread.start();
    }

    @Override
    public Optional<Watch> watch(ProcessId process) {
        Optional<Pidfd> pidfd = Optional.of(process).filter(processes::isAlive).map(Pidfd::new);
        pidfd.ifPresent(open::add);
        return pidfd.map(Watch.class::cast);
    }

    @Override
    public void close() {
        thread.close();
    }
}
