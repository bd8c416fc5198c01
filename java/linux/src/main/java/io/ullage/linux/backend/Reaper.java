package io.ullage.linux.backend;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.Passes;
import io.ullage.linux.process.Signal;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;

/**
 * Kills what is in a cgroup so that its memory comes back at once, and yet at no cost to the services if that is
 * possible.
 *
 * <p>An idle-class task cannot die while the CPUs are busy, a frozen one on v1 not at all, and one that has begun to
 * exit cannot be moved. So victims first move to a cgroup of their own, beside batch's and as lowly, and are killed
 * there. If idle time is not enough for them to exit, that cgroup is raised. Their memory stays charged to batch
 * throughout.
 */
final class Reaper {
    private static final Duration GENTLE_WAIT = Duration.ofMillis(40);

    private final Cgroup dying;
    private final CgroupFiles files;

    Reaper(Cgroup dying, CgroupFiles files) {
        this.dying = dying.select(
                controller -> dying.isV2() || controller == Controller.CPU || controller == Controller.FREEZER);
        this.files = files;
    }

    synchronized void kill(Cgroup job) {
        dying.makeFolders();
        files.setLowestPriority(dying, true);
        Passes.overAll(
                () -> Stream.concat(job.processes().stream(), dying.processes().stream())
                        .toList(),
                this::moveAndKill);
        job.optionalFile(Controller.UNIFIED, "cgroup.kill")
                .ifPresent(file -> KernelError.unlessGone(() -> KernelFiles.write(file, 1)));
        Polling.until(
                GENTLE_WAIT, () -> Cgroup.pidsIn(dying.folder(Controller.CPU)).isEmpty());
        finish();
    }

    private void moveAndKill(ProcessId victim) {
        try {
            KernelError.unlessGone(() -> dying.attach(victim.pid()));
        } finally {
            Signal.KILL.send(victim);
        }
    }

    /** Hurries whatever is still dying, or was about to when an agent was killed, and removes the cgroup. */
    synchronized void finish() {
        List<ProcessId> stragglers = dying.processes();
        if (!stragglers.isEmpty()) {
            dying.optionalFile(Controller.CPU, "cpu.idle").ifPresent(file -> KernelFiles.write(file, 0));
            files.setWeight(dying, 1000);
            stragglers.forEach(Signal::killAndReap);
        }
        dying.remove();
    }
}
