package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.linux.backend.KernelProcesses;
import io.ullage.linux.backend.WorkloadWatcher;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What the agent waits for the kernel to tell it. */
@Timeout(120)
class SignalsIT {
    @Test
    void aCgroupSignalsWhenItsLastProcessEndsAndNotAtAFreeze() throws Exception {
        var signals = new Semaphore(0);
        try (var box = Assume.sandbox("cgroup");
                WorkloadWatcher watcher = new KernelProcesses().watchWorkloads(signals::release)) {
            Cgroup job = box.scratch().child("job");
            assertThat(watcher.watch(job)).isEmpty();
            Process first = box.start(box.command("sleep", "60"));
            Process last = box.start(box.command("sleep", "60"));
            job.attach((int) first.pid());
            job.attach((int) last.pid());
            WorkloadWatcher.Watch watch = watcher.watch(job).orElseThrow();

            first.destroyForcibly().waitFor();
            KernelFiles.write(job.file(Controller.UNIFIED, "cgroup.freeze"), 1);
            assertThat(signals.tryAcquire(100, TimeUnit.MILLISECONDS)).isFalse();
            last.destroyForcibly();
            signals.acquire();
            assertThat(watch.hasFired()).isTrue();
        }
    }
}
