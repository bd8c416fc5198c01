package io.ullage.linux.backend;

import io.ullage.core.journal.JournalEntry;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.kernel.PathBytes;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ActiveThreadCounter;
import io.ullage.linux.process.Imposed;
import io.ullage.linux.process.ProcessPriorities;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Signal;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;

/** The processes of this machine. */
public final class KernelProcesses implements Processes {
    private static final int MAX_THREADS_READ = 256;

    private final CgroupMounts mounts = CgroupMounts.read();

    @Override
    public boolean isAlive(ProcessId process) {
        return ProcessStat.isAlive(process);
    }

    @Override
    public boolean exists(int pid) {
        return Signal.couldReach(pid);
    }

    @Override
    public WorkloadWatcher watchWorkloads(Runnable onChange) {
        return new KernelWorkloadWatcher(Procfs.descriptorLimit() / 16, onChange);
    }

    @Override
    public boolean anyRunnable(Collection<ProcessId> processes) {
        return processes.stream().anyMatch(new ActiveThreadCounter(MAX_THREADS_READ)::isRunnable);
    }

    @Override
    public void send(Signal signal, ProcessId process) {
        ProcessPriorities.unlessDeniedOrGone(() -> signal.send(process));
    }

    @Override
    public JournalEntry.ProcessAdopted recordOf(String uid, ProcessId process) {
        List<String> cgroups = mounts.of(process.pid()).distinctDirectories().stream()
                .map(directory -> "/" + PathBytes.relative(Path.of("/"), directory))
                .toList();
        return ProcessPriorities.recordOf(uid, process, cgroups);
    }

    @Override
    public boolean restore(ProcessId process, JournalEntry.ProcessAdopted earlier, Imposed imposed) {
        return ProcessPriorities.restore(process.pid(), earlier, imposed);
    }
}
