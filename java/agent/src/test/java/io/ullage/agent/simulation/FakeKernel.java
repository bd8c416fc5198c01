package io.ullage.agent.simulation;

import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.journal.Priorities;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.BatchControls;
import io.ullage.linux.backend.CgroupKnobs;
import io.ullage.linux.backend.Confinement;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.backend.Processes;
import io.ullage.linux.backend.Termination;
import io.ullage.linux.backend.WorkloadProbe;
import io.ullage.linux.backend.WorkloadTracker;
import io.ullage.linux.backend.WorkloadWatcher;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.process.Imposed;
import io.ullage.linux.process.Signal;
import io.ullage.linux.sampling.SampleFiles;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** The cgroups and processes of a fake host. They outlast the agent, as real ones do. */
public final class FakeKernel
        implements WorkloadTracker, WorkloadProbe, LevelProbe, Confinement, BatchControls, Processes {
    /** The CPUs of each pod's cgroup, by uid. Those of batch have none of their own. */
    public final Map<String, IdSet> cgroups = new TreeMap<>();

    public CpuLimits batchCpu;
    public MemoryLimits batchMemory;

    /** Called before each signal is delivered. */
    BiConsumer<Signal, FakeProcess> onSignal = (signal, process) -> {};

    /** Called before each process is moved into its cgroup. */
    Consumer<Allocation> onEnter = allocation -> {};

    private final SimulatedRuntime runtime;
    private final Faults faults;
    private final Map<ProcessId, FakeProcess> processes = new LinkedHashMap<>();
    private int lastPid;

    FakeKernel(SimulatedRuntime runtime, Faults faults) {
        this.runtime = runtime;
        this.faults = faults;
    }

    Backend backend() {
        return new Backend(
                BackendKind.CGROUP_V2, this, this, this, this, CgroupKnobs.NONE, this, Termination.NONE, this);
    }

    /** The process of an adopted pod starts in batch's tree, and any other outside both trees. */
    public FakeProcess start(Pod pod) {
        var process = new FakeProcess(++lastPid, pod);
        process.confined = !pod.origin().isOwn();
        processes.values().removeIf(other -> !other.alive);
        processes.put(process.id, process);
        return process;
    }

    public List<FakeProcess> living() {
        return processes.values().stream().filter(process -> process.alive).toList();
    }

    /** Sums a figure over the processes in batch's tree, or in that of the services. */
    long total(boolean batch, ToLongFunction<FakeProcess> figure) {
        long sum = 0;
        for (FakeProcess process : processes.values()) {
            sum += process.alive && process.confined && process.pod.isBatch() == batch
                    ? figure.applyAsLong(process)
                    : 0;
        }
        return sum;
    }

    List<FakeProcess> in(Allocation allocation) {
        return processes.values().stream()
                .filter(process -> process.runsIn(allocation))
                .toList();
    }

    @Override
    public void arrange(DesiredCgroups layout) {
        faults.before(Faults.Call.ARRANGE);
    }

    @Override
    public void confine(Allocation allocation, DesiredCgroups layout, String label) {
        faults.before(Faults.Call.CONFINE);
        if (allocation.pod().origin().isOwn()) {
            cgroups.put(allocation.uid(), cpusOf(allocation, layout));
        }
    }

    @Override
    public void repin(Allocation allocation, DesiredCgroups layout) {
        faults.before(Faults.Call.CONFINE);
        cgroups.replace(allocation.uid(), cpusOf(allocation, layout));
    }

    static IdSet cpusOf(Allocation allocation, DesiredCgroups layout) {
        return allocation.isBatch()
                ? IdSet.EMPTY
                : layout.cpusOf(allocation, allocation.pod().mainContainer());
    }

    @Override
    public void enter(Allocation allocation, Container container, ProcessId process, DesiredCgroups layout) {
        onEnter.accept(allocation);
        Optional.ofNullable(processes.get(process)).ifPresent(found -> found.confined = true);
        // On cgroup v1 a process can be left in some hierarchies and not in others.
        faults.before(Faults.Call.ENTER);
    }

    @Override
    public void moveOut(ProcessId process, List<String> origins) {
        faults.before(Faults.Call.REMOVE);
        Optional.ofNullable(processes.get(process)).ifPresent(found -> found.confined = false);
    }

    @Override
    public void remove(Allocation allocation) {
        faults.before(Faults.Call.REMOVE);
        if (allocation.pod().origin().isOwn() && !in(allocation).isEmpty()) {
            throw new IllegalStateException("the cgroup of " + allocation.uid() + " was removed with a process in it");
        }
        cgroups.remove(allocation.uid());
    }

    @Override
    public void track(Allocation allocation) {}

    @Override
    public void forget(Allocation allocation) {}

    @Override
    public List<Allocation> adoptable(Supplier<Collection<Allocation>> known) {
        Set<String> uids = known.get().stream().map(Allocation::uid).collect(Collectors.toSet());
        return living().stream()
                .filter(process -> !process.pod.origin().isOwn() && !uids.contains(process.pod.uid()))
                .map(process -> new Allocation(process.pod, Grant.NONE, null))
                .toList();
    }

    @Override
    public boolean isRunning(Allocation allocation) {
        return !processes(allocation).isEmpty();
    }

    @Override
    public List<ProcessId> processes(Allocation allocation) {
        faults.before(Faults.Call.LIST);
        return in(allocation).stream().map(process -> process.id).toList();
    }

    @Override
    public String cgroupPath(Allocation allocation) {
        return allocation.uid();
    }

    @Override
    public Optional<Cgroup> cgroup(Allocation allocation) {
        return Optional.empty();
    }

    @Override
    public SampleFiles sources(Allocation allocation) {
        return SampleFiles.NONE;
    }

    @Override
    public SampleFiles useOf(Level level) {
        return SampleFiles.NONE;
    }

    @Override
    public Set<Integer> pidsOf(Level level) {
        return Set.of();
    }

    @Override
    public boolean limitCpu(CpuLimits limits, CpuBoost boost) {
        faults.before(Faults.Call.LIMIT_CPU);
        boolean differs = !limits.equals(batchCpu);
        batchCpu = limits;
        return differs;
    }

    @Override
    public boolean limitMemory(MemoryLimits limits) {
        boolean differs = !limits.equals(batchMemory);
        batchMemory = limits;
        return differs;
    }

    @Override
    public boolean throttlesMemory() {
        return true;
    }

    @Override
    public boolean isAlive(ProcessId process) {
        return processes.containsKey(process) && processes.get(process).alive;
    }

    @Override
    public boolean exists(int pid) {
        return isAlive(new ProcessId(pid, 1));
    }

    @Override
    public WorkloadWatcher watchWorkloads(Runnable onChange) {
        return new FakeWorkloadWatcher(runtime, this, onChange);
    }

    @Override
    public boolean anyRunnable(Collection<ProcessId> ids) {
        return ids.stream().anyMatch(id -> isAlive(id) && !processes.get(id).undying);
    }

    @Override
    public void send(Signal signal, ProcessId id) {
        if (isAlive(id) && signal != Signal.CONT) {
            FakeProcess process = processes.get(id);
            onSignal.accept(signal, process);
            if (signal == Signal.KILL) {
                process.killedNs = runtime.nowNs();
                process.alive = process.undying;
            } else {
                process.terminatedNs = runtime.nowNs();
                process.alive = process.undying || process.ignoresTerm;
            }
        }
    }

    @Override
    public JournalEntry.ProcessAdopted recordOf(String uid, ProcessId process) {
        return new JournalEntry.ProcessAdopted(uid, process, List.of(), new Priorities(0, 0, 0, 0, IdSet.of(0)));
    }

    @Override
    public boolean restore(ProcessId process, JournalEntry.ProcessAdopted earlier, Imposed imposed) {
        return true;
    }
}
