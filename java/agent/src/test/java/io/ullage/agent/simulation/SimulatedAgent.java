package io.ullage.agent.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Throwables;
import io.ullage.agent.actuator.Actuator;
import io.ullage.agent.conductor.AdmissionResult;
import io.ullage.agent.conductor.Conductor;
import io.ullage.agent.conductor.WorkloadTable;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.agent.eviction.EvictionParts;
import io.ullage.agent.eviction.LocalEvictor;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.cpu.CpuGuard;
import io.ullage.agent.guard.disk.DiskGuard;
import io.ullage.agent.guard.memory.MemoryGuard;
import io.ullage.agent.queue.JobQueue;
import io.ullage.agent.state.EventSink;
import io.ullage.agent.state.JobLog;
import io.ullage.agent.state.Ledger;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.PendingEvent;
import io.ullage.core.workload.Pod;
import io.ullage.linux.backend.Backend;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The real conductor, actuator, ledger, guard and evictor, started on a fake host in the order of a real start. */
public final class SimulatedAgent implements EventSink {
    public final Guard guard;
    public final Conductor conductor;

    /** The kind and workload of each event. */
    public final List<String> events = new ArrayList<>();

    /** The failures that no injected fault explains. */
    public final List<Throwable> bugs = new ArrayList<>();

    private final FakeHost host;

    public SimulatedAgent(FakeHost host) {
        this.host = host;
        SimulatedRuntime runtime = host.runtime;
        Backend backend = host.kernel.backend();
        var ledger = new Ledger(host.store, runtime::nowNs);
        var actuator = new Actuator(ledger, backend, host, runtime::nowNs, this);
        var table = new WorkloadTable(actuator.takeOver(Settings.DEFAULTS));
        guard = new Guard(
                runtime, table.budget(new long[0], ledger.isPaused(), CpuBoost.NONE), backend.controls(), this);
        var context = new GuardContext(runtime, backend.controls(), (resource, tookNs) -> {}, guard::log, this);
        guard.add("guard", new MemoryGuard(context, new FakeMemorySensor(host)));
        guard.add("guard", new CpuGuard(context, host::readCpu));
        guard.add("disk-guard", new DiskGuard(context, host));
        guard.start();
        table.update(actuator.recover(table.layout()));
        var evictor = new LocalEvictor(runtime, backend, this);
        conductor = new Conductor(
                runtime,
                table,
                actuator,
                new EvictionParts(evictor, evictor, host),
                new JobQueue.Parts(
                        new JobLog(runtime, host.jobLog, this), 0, JobQueue.MAX_QUEUED, host.launchers::contains),
                guard,
                new DevicePlugins(null, null),
                this,
                () -> new long[0]);
        conductor.start();
    }

    /** Runs the agent until the future is done, for a minute at most. */
    public <T> CompletableFuture<T> await(CompletableFuture<T> answer) {
        host.runtime.await(Duration.ofMinutes(1), answer::isDone);
        return answer;
    }

    /** Starts a process in a new pod, as {@code ullage run} does. */
    public FakeProcess run(Pod pod) {
        FakeProcess process = host.kernel.start(pod);
        assertThat(await(conductor.admit(pod, process.id)).getNow(null)).isInstanceOf(AdmissionResult.Admitted.class);
        return process;
    }

    public List<String> uids() {
        return conductor.snapshot().allocations().stream().map(Allocation::uid).toList();
    }

    @Override
    public void add(PendingEvent event) {
        events.add(event.kind().label()
                + (event.workload() == null ? "" : " " + event.workload().replace("default/", "")));
    }

    @Override
    public void addFailure(Throwable error) {
        Throwable cause = Throwables.getRootCause(error);
        if (!(cause instanceof Faults.Injected || cause instanceof Failure)) {
            bugs.add(cause);
        }
    }
}
