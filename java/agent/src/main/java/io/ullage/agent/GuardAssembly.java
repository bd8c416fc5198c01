package io.ullage.agent;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.Guard;
import io.ullage.agent.guard.GuardContext;
import io.ullage.agent.guard.GuardSampler;
import io.ullage.agent.guard.SqueezeLatencyRecorder;
import io.ullage.agent.guard.cpu.CpuGuard;
import io.ullage.agent.guard.cpu.CpuSensor;
import io.ullage.agent.guard.disk.DiskGuard;
import io.ullage.agent.guard.disk.KernelDiskIo;
import io.ullage.agent.guard.memory.MemoryGuard;
import io.ullage.agent.guard.memory.MemorySensor;
import io.ullage.agent.guard.space.SpaceGuard;
import io.ullage.agent.state.EventSink;
import io.ullage.agent.threads.AgentRuntime;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.bpf.RunQueueProbe;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.host.StallSourceScanner;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.undo.UndoScript;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The running guard, and those of its parts that others need. */
record GuardAssembly(
        Guard guard, SpaceGuard space, @Nullable RunQueueProbe probe) {
    /** @param owner is handed each part that has to be closed */
    record Parts(
            AgentRuntime runtime,
            Backend backend,
            UndoScript undo,
            SqueezeLatencyRecorder reactions,
            EventSink events,
            Consumer<String> notices,
            Consumer<AutoCloseable> owner) {}

    /** Each resource's guard takes one line here. */
    static GuardAssembly start(Parts parts, Budget budget, boolean besideKubelet) {
        Backend backend = parts.backend();
        RunQueueProbe probe = attachProbe(parts);
        var files = new GuardSampler();
        parts.owner().accept(files);
        var guard = new Guard(parts.runtime(), budget, backend.controls(), parts.events());
        parts.owner().accept(guard);
        var context =
                new GuardContext(parts.runtime(), backend.controls(), parts.reactions(), guard::log, parts.events());
        var stalls =
                new StallSourceScanner(backend.levels(), CgroupMounts.read().of(Procfs.ownPid()));
        guard.add("guard", new MemoryGuard(context, new MemorySensor(context, files, backend)));
        guard.add("guard", new CpuGuard(context, new CpuSensor(context, files, stalls, probe)));
        if (backend.limitsCgroups()) {
            guard.add(
                    "disk-guard",
                    new DiskGuard(
                            context,
                            new KernelDiskIo(backend.levels(), stalls::cgroups, parts.undo(), parts.events())));
        }
        var space = new SpaceGuard(context, backend.workloads());
        if (!besideKubelet) {
            guard.add("space-guard", space);
        }
        guard.start();
        return new GuardAssembly(guard, space, probe);
    }

    /** Without cgroups, the probe cannot tell which threads are batch. */
    private static @Nullable RunQueueProbe attachProbe(Parts parts) {
        if (parts.backend().kind() == BackendKind.PROCESS) {
            return null;
        }
        try {
            RunQueueProbe probe = RunQueueProbe.attach();
            parts.owner().accept(probe);
            return probe;
        } catch (Failure e) {
            parts.notices().accept("the wait behind batch is not measured, because " + e.getMessage());
            return null;
        }
    }
}
