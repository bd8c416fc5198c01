package io.ullage.agent.eviction;

import io.ullage.core.eviction.JobFootprint;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Release;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Says once where memory outlives a job, and how to free it. Ullage deletes nobody's data. Called only on the
 * conductor's thread, except for {@link #bytes}.
 */
final class StrandedMemoryReporter {
    private static final long LEAST_BYTES = 8 * Amounts.MIB;

    /** The kernel frees a segment or an unlinked file a little after its last user has exited. */
    private static final long SETTLING_NS = TimeUnit.MILLISECONDS.toNanos(500);

    private static final long PERIOD_NS = TimeUnit.SECONDS.toNanos(2);

    private final MemoryContext context;

    /** By uid, what each job that still runs has been reported to be leaving. */
    private final Map<String, Long> named = new HashMap<>();

    private @Nullable Release suspect;
    private long dueNs;
    private long reportedBytes;
    private boolean measuring;
    private volatile long bytes;

    StrandedMemoryReporter(MemoryContext context) {
        this.context = context;
        dueNs = context.nowNs();
    }

    long bytes() {
        return bytes;
    }

    void onRelease(Release release) {
        named.remove(release.allocation().uid());
        if (suspect == null || release.usage().sharedBytes() >= suspect.usage().sharedBytes()) {
            dueNs = suspect == null || release.usage().sharedBytes() > 0 ? context.nowNs() + SETTLING_NS : dueNs;
            suspect = release;
        }
    }

    /** Names the jobs that a shortage spares because their end would not free what they hold. */
    void nameHolders(List<JobFootprint> jobs) {
        for (JobFootprint job : jobs) {
            long outliving = job.outlivingBytes();
            if (outliving >= LEAST_BYTES && named.putIfAbsent(job.job().uid(), outliving) == null) {
                reportedBytes += outliving;
                bytes = reportedBytes;
                report(job.job(), "ending it would not free its ", outliving);
            }
        }
    }

    void step() {
        if (measuring || context.nowNs() - dueNs < 0) {
            return;
        }
        Release left = suspect;
        suspect = null;
        dueNs = context.nowNs() + PERIOD_NS;
        if (context.loan().get().batch().shared() < LEAST_BYTES) {
            bytes = 0;
            reportedBytes = 0;
        } else if (left != null || bytes > 0) {
            measuring = true;
            context.whenDone(context.memory().measure(context.jobs().get()), jobs -> {
                measuring = false;
                if (jobs != null) {
                    update(jobs, left);
                }
            });
        }
    }

    private void update(List<JobFootprint> jobs, @Nullable Release left) {
        long inUse = jobs.stream()
                .mapToLong(job -> Math.max(
                        0, job.account().shared() - named.getOrDefault(job.job().uid(), 0L)))
                .sum();
        long unowned = context.loan().get().batch().shared() - inUse;
        bytes = unowned < LEAST_BYTES ? 0 : unowned;
        if (left != null && bytes - reportedBytes >= LEAST_BYTES) {
            report(left.allocation(), "it has left behind ", bytes - reportedBytes);
            reportedBytes = bytes;
        }
        reportedBytes = Math.min(reportedBytes, bytes);
    }

    private void report(Allocation job, String lead, long amount) {
        context.whenDone(
                context.memory().nameShared(),
                largest -> context.log(
                        Event.Kind.STRANDED,
                        job,
                        lead + Amounts.bytes(amount)
                                + " of shared memory, which counts against batch's loan; to free it, remove its files from /dev/shm or another tmpfs, or its SysV segments with 'ipcrm -m ID'"
                                + (largest == null || largest.isEmpty()
                                        ? ""
                                        : ". The largest on this machine: " + String.join(", ", largest))));
    }
}
