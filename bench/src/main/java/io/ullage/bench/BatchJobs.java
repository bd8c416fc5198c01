package io.ullage.bench;

import io.ullage.harness.MemoryLoad;
import io.ullage.harness.Sandbox;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One turn's batch jobs, under Ullage or confined by hand, and the work that is lost when they are killed. */
final class BatchJobs implements AutoCloseable {
    private final Sandbox box;
    private final @Nullable Cgroup handMade;
    private final List<MemoryLoad> jobs = new CopyOnWriteArrayList<>();
    private final Thread sampler = new Thread(this::sampleCpuTimes);

    private BatchJobs(Sandbox box, @Nullable Cgroup handMade) {
        this.box = box;
        this.handMade = handMade;
        sampler.setDaemon(true);
        sampler.start();
    }

    static BatchJobs underUllage(Sandbox box) {
        return new BatchJobs(box, null);
    }

    /** What a capable user would do: {@code cpu.idle}, the least disk priority, the highest OOM score, and a cap. */
    static BatchJobs byHand(Sandbox box, long capBytes) {
        Cgroup cgroup = box.scratch().child("batch");
        CgroupFiles.of(cgroup).setLowestPriority(cgroup, true);
        CgroupFiles.of(cgroup).setMemoryLimit(cgroup, capBytes);
        return new BatchJobs(box, cgroup);
    }

    MemoryLoad start(String name) throws IOException {
        MemoryLoad job = handMade == null ? MemoryLoad.job(box, name) : MemoryLoad.in(box, handMade);
        if (handMade != null) {
            KernelFiles.write(Procfs.of(job.pid()).resolve("oom_score_adj"), 1000);
        }
        jobs.add(job);
        return job;
    }

    long ended() {
        return jobs.stream().filter(job -> !job.isAlive()).count();
    }

    long lostCpuMs() {
        return Math.round(1000
                * jobs.stream()
                        .filter(job -> !job.isAlive())
                        .mapToDouble(MemoryLoad::cpuSeconds)
                        .sum());
    }

    /** A job's CPU time goes with it, so it has to be read before. */
    private void sampleCpuTimes() {
        while (!Thread.currentThread().isInterrupted()) {
            jobs.forEach(MemoryLoad::cpuSeconds);
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(50));
        }
    }

    @Override
    public void close() {
        sampler.interrupt();
        jobs.forEach(MemoryLoad::kill);
        if (handMade != null) {
            handMade.remove();
        }
    }
}
