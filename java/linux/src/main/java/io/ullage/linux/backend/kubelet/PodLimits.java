package io.ullage.linux.backend.kubelet;

import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.lending.CpuBoost;
import io.ullage.core.lending.CpuControls;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLimits;
import io.ullage.core.quantity.Amounts;
import io.ullage.linux.backend.BatchControls;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Divides batch's limits among its pods, because they share the cgroup of their QoS class with protected pods.
 *
 * <p>No limit may keep a container from starting, so no pod is frozen. On v1 a child may not have more than its parent,
 * so there the CPUs are set on the containers, and there is no squeeze by quota.
 */
final class PodLimits implements BatchControls {
    private static final long LEAST_MILLICORES = 10;
    private static final long LEAST_ROOM_BYTES = 8 * Amounts.MIB;

    /** A batch pod's cgroup, with the limits that the pod asks for itself. */
    record Job(
            Cgroup cgroup,
            @Nullable Long quotaMillicores,
            @Nullable Long memoryBytes) {}

    private final Map<String, Job> jobs = new ConcurrentHashMap<>();
    private final CgroupFiles files;
    private final boolean useIdle;
    private final Supplier<KubeletManagers> managers;
    private volatile @Nullable CpuLimits cpu;
    private volatile long memoryBytes = Long.MAX_VALUE;

    PodLimits(CgroupFiles files, boolean useIdle, Supplier<KubeletManagers> managers) {
        this.files = files;
        this.useIdle = useIdle;
        this.managers = managers;
    }

    /**
     * Writes a new pod's first limits in the caller, and then hands the pod to the guard, which is their only writer
     * from then on. A change to a pod that the guard has already takes effect at the guard's next check.
     */
    void put(String uid, Job job) {
        try {
            if (!jobs.containsKey(uid)) {
                KernelError.unlessGone(() -> {
                    limitCpu(job, jobs.size() + 1);
                    limitMemory(job, memoryBytes);
                });
            }
        } finally {
            jobs.put(uid, job);
        }
    }

    void remove(String uid) {
        Optional.ofNullable(jobs.remove(uid)).map(Job::cgroup).ifPresent(files::forget);
    }

    /** A pod's idle class counts only within its QoS class. */
    @Override
    public CpuControls cpuControls() {
        return new CpuControls(false, files instanceof V2Files, true, false);
    }

    /** Returns false, since catching up with a new pod or with systemd is no repair. */
    @Override
    public boolean limitCpu(CpuLimits limits, CpuBoost boost) {
        cpu = limits;
        eachJob(job -> limitCpu(job, Math.max(1, jobs.size())));
        return false;
    }

    private void limitCpu(Job job, int podCount) {
        CpuLimits limits = cpu;
        Cgroup pod = job.cgroup();
        files.setLowestPriority(pod, useIdle);
        Long millicores = job.quotaMillicores();
        if (limits != null && pod.isV2()) {
            files.setCpus(pod, limits.cpus());
            if (limits.quotaMillicores() != null) {
                millicores = Math.min(
                        Objects.requireNonNullElse(millicores, Long.MAX_VALUE),
                        Math.max(LEAST_MILLICORES, limits.quotaMillicores() / podCount));
            }
        } else if (limits != null && !managers.get().cpus()) {
            PodCgroups.containersOf(pod)
                    .keySet()
                    .forEach(container -> KernelError.unlessGone(() -> files.setCpus(container, limits.cpus())));
        }
        files.setQuota(pod, millicores == null ? null : CpuUnits.quotaUsec(millicores, CpuUnits.DEFAULT_PERIOD_USEC));
    }

    /**
     * Each pod keeps its unreclaimable memory, and gets a part of the rest. On v2 that is {@code memory.high}, which
     * holds a pod back and kills nothing, so that only an eviction ends it. On v1 the cap kills, so each gets all the
     * rest.
     */
    @Override
    public boolean limitMemory(MemoryLimits limits) {
        long bytes = limits.highBytes();
        memoryBytes = bytes;
        Map<Job, Long> unreclaimable = jobs.values().stream()
                .collect(Collectors.toMap(
                        job -> job,
                        job -> files.memoryOf(job.cgroup().directory(Controller.MEMORY))
                                .heldAtMost()));
        long room = bytes
                - unreclaimable.values().stream().mapToLong(Long::longValue).sum();
        eachJob(job -> {
            Long held = unreclaimable.get(job);
            if (held != null) {
                // With no room left a cap must not follow its pod upwards.
                long cap = held + Math.max(LEAST_ROOM_BYTES, job.cgroup().isV2() ? room / unreclaimable.size() : room);
                limitMemory(job, room > 0 ? cap : Math.min(cap, presentCap(job)));
            }
        });
        return false;
    }

    private static long presentCap(Job job) {
        return KernelFiles.readNumber(job.cgroup()
                        .file(Controller.MEMORY, job.cgroup().isV2() ? "memory.high" : "memory.limit_in_bytes"))
                .orElse(Long.MAX_VALUE);
    }

    private void limitMemory(Job job, long share) {
        long own = Objects.requireNonNullElse(job.memoryBytes(), Long.MAX_VALUE);
        if (!job.cgroup().isV2()) {
            files.setMemoryLimit(job.cgroup(), Math.min(own, share));
            return;
        }
        if (job.memoryBytes() != null) {
            files.setMemoryLimit(job.cgroup(), own);
        }
        KernelFiles.update(
                job.cgroup().file(Controller.MEMORY, "memory.high"),
                share >= own ? "max" : CgroupFiles.wholePages(share));
    }

    /** Tries every pod even if one fails, and then throws the first failure. */
    private void eachJob(Consumer<Job> action) {
        KernelError first = null;
        for (Job job : jobs.values()) {
            try {
                KernelError.unlessGone(() -> action.accept(job));
            } catch (KernelError e) {
                first = first == null ? e : first;
            }
        }
        if (first != null) {
            throw first;
        }
    }
}
