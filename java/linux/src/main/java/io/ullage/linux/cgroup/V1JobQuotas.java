package io.ullage.linux.cgroup;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.lending.CpuQuotaShares;
import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.undo.UndoScript;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Caps a tree on cgroup v1 by giving each job in it a part of the quota. V1 refuses a quota below a child's or above a
 * parent's, so one on the root could be blocked by any job, and would keep a runtime from setting up a container.
 *
 * <p>A job is a pod of Ullage's, or a topmost cgroup of another manager's with a process in it. The quotas within a pod
 * are lowered with it and put back. Another manager's job that has a quota keeps it. For one thread at a time.
 */
final class V1JobQuotas {
    private static final long SURVEY_NS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long LEAST_USEC = 1000;
    private static final String PART = "quota";

    /** A cgroup, and the quota that its owner gave it. */
    private record Member(Path directory, long ownUsec, long periodUsec) {
        Path file() {
            return directory.resolve(V1Files.QUOTA);
        }
    }

    /**
     * @param members the job's own cgroup, and then those below it that have a quota, parents first
     * @param ceilingMillicores what the cgroups above it allow
     */
    private record Job(List<Member> members, long ceilingMillicores, long usedNs, long throttlings, long demand) {
        /** Returns what a member's file should hold while the job has this share, or none. */
        long usecOf(Member member, @Nullable Long shareMillicores) {
            if (shareMillicores == null && member.ownUsec() == V1Files.NO_QUOTA) {
                return V1Files.NO_QUOTA;
            }
            long most = Math.min(ceilingMillicores, Objects.requireNonNullElse(shareMillicores, Long.MAX_VALUE));
            long usec = most == Long.MAX_VALUE ? most : most * member.periodUsec() / 1000;
            if (usec < LEAST_USEC) {
                // In so short a period the kernel takes no quota this small. With none, a child has its parent's.
                return member.equals(members.get(0)) ? LEAST_USEC : V1Files.NO_QUOTA;
            }
            return member.ownUsec() == V1Files.NO_QUOTA ? usec : Math.min(usec, member.ownUsec());
        }
    }

    private record Written(long usec, long ownUsec) {}

    private final CgroupFiles files;
    private final Function<Path, @Nullable Long> wantedUsec;
    private final Map<Path, Written> written = new HashMap<>();
    private Map<Path, Job> jobs = Map.of();
    private long surveyedNs;

    /** @param wantedUsec the quota that Ullage has given a cgroup of its own, if any */
    V1JobQuotas(CgroupFiles files, Function<Path, @Nullable Long> wantedUsec) {
        this.files = files;
        this.wantedUsec = wantedUsec;
    }

    boolean covers(Path directory) {
        return jobs.containsKey(directory) || jobs.containsKey(directory.getParent());
    }

    void set(Cgroup tree, TreeQuota quota, UndoScript undo, long nowNs) {
        Long millicores = quota.millicores();
        if (millicores == null && jobs.isEmpty()) {
            return;
        }
        if (millicores == null || jobs.isEmpty() || nowNs - surveyedNs >= SURVEY_NS) {
            survey(tree, quota, nowNs);
        }
        if (millicores == null) {
            jobs.values().forEach(job -> write(job, null));
            jobs = Map.of();
            written.clear();
        }
        record(quota.restingMillicores(), undo);
        if (millicores != null) {
            long[] shares = CpuQuotaShares.divide(
                    millicores, jobs.values().stream().mapToLong(Job::demand).toArray());
            int next = 0;
            for (Job job : jobs.values()) {
                write(job, Math.max(quota.leastMillicores(), shares[next++]));
            }
        }
    }

    /** A cgroup that is no longer a job gets its own quotas back. */
    private void survey(Cgroup tree, TreeQuota quota, long nowNs) {
        Path top = tree.directory(Controller.CPU);
        Map<Path, Job> found = new TreeMap<>();
        for (Path child : jobsAndOthersIn(top)) {
            boolean isOwn = quota.isOwnPod().test(child);
            for (Path directory : isOwn ? List.of(child) : topmostWithProcesses(child)) {
                List<Member> members = membersOf(directory);
                if (!members.isEmpty()
                        && (isOwn || members.stream().allMatch(each -> each.ownUsec() == V1Files.NO_QUOTA))) {
                    Cgroup cgroup = tree.resolve(top.relativize(directory).toString());
                    found.put(directory, measure(cgroup, members, nowNs - surveyedNs));
                }
            }
        }
        jobs.forEach((directory, job) -> {
            if (!found.containsKey(directory)) {
                write(new Job(membersOf(directory), job.ceilingMillicores(), 0, 0, 0), null);
            }
        });
        jobs = found;
        surveyedNs = nowNs;
        written.keySet()
                .retainAll(found.values().stream()
                        .flatMap(job -> job.members().stream().map(Member::directory))
                        .collect(Collectors.toSet()));
    }

    /** The cgroup of a member of the batch group only holds pods. */
    private static List<Path> jobsAndOthersIn(Path top) {
        return KernelFiles.subdirectories(top).stream()
                .flatMap(child -> CgroupHierarchy.memberOf(String.valueOf(child.getFileName()))
                                .isPresent()
                        ? KernelFiles.subdirectories(child).stream()
                        : Stream.of(child))
                .toList();
    }

    private static List<Path> topmostWithProcesses(Path directory) {
        return Cgroup.pidsIn(directory).isEmpty()
                ? KernelFiles.subdirectories(directory).stream()
                        .flatMap(child -> topmostWithProcesses(child).stream())
                        .toList()
                : List.of(directory);
    }

    private List<Member> membersOf(Path job) {
        return KernelFiles.walk(job).stream()
                .flatMap(directory -> memberAt(directory).stream())
                .filter(member -> member.directory().equals(job) || member.ownUsec() != V1Files.NO_QUOTA)
                .toList();
    }

    private Optional<Member> memberAt(Path directory) {
        return KernelFiles.readNumber(directory.resolve(V1Files.QUOTA))
                .map(present -> new Member(
                        directory,
                        ownUsecOf(directory, present),
                        KernelFiles.readNumber(directory.resolve(V1Files.PERIOD))
                                .orElse(CpuUnits.DEFAULT_PERIOD_USEC)));
    }

    /** A file that does not hold what was written here has been set by its owner since. */
    private long ownUsecOf(Path directory, long presentUsec) {
        Long wanted = wantedUsec.apply(directory);
        if (wanted != null) {
            return wanted;
        }
        Written earlier = written.get(directory);
        return earlier != null && earlier.usec() == presentUsec ? earlier.ownUsec() : presentUsec;
    }

    /** A job that was throttled wants more, and any other half as much again as it used. */
    private Job measure(Cgroup cgroup, List<Member> members, long elapsedNs) {
        Path directory = cgroup.directory(Controller.CPU);
        long usedNs = KernelFiles.readNumber(files.cpuUsageFile(cgroup, 0)).orElse(0L);
        long throttlings = KernelFiles.readAfter(directory.resolve("cpu.stat"), "nr_throttled").stream()
                .mapToLong(Long::parseLong)
                .sum();
        long ceiling = Cgroup.lineage(directory).stream()
                .skip(1)
                .filter(above -> !jobs.containsKey(above))
                .flatMap(above -> files.quotaMillicores(above).stream())
                .reduce(Long.MAX_VALUE, Math::min);
        Job before = jobs.get(directory);
        long demand = before == null || throttlings != before.throttlings()
                ? CpuQuotaShares.UNBOUNDED
                : (usedNs - before.usedNs()) * 1500 / Math.max(1, elapsedNs);
        return new Job(members, ceiling, usedNs, throttlings, demand);
    }

    /** With no agent to follow their demands, the jobs share a resting quota equally. */
    private void record(@Nullable Long restingMillicores, UndoScript undo) {
        Long share = restingMillicores == null || jobs.isEmpty()
                ? null
                : Math.max(CpuQuotaShares.LEAST_MILLICORES, restingMillicores / jobs.size());
        undo.set(UndoScript.When.NEXT_START, PART, share == null ? List.of() : stepsTo(null));
        undo.set(UndoScript.When.DEATH, PART, stepsTo(share));
    }

    private List<UndoScript.Step> stepsTo(@Nullable Long shareMillicores) {
        return jobs.values().stream()
                .flatMap(job -> job.members().stream()
                        .map(member -> UndoScript.Step.write(member.file(), job.usecOf(member, shareMillicores))))
                .toList();
    }

    /** Lowers from the bottom up, and then raises from the top down. */
    private void write(Job job, @Nullable Long shareMillicores) {
        try {
            for (int i = job.members().size() - 1; i >= 0; i--) {
                Member member = job.members().get(i);
                long usec = job.usecOf(member, shareMillicores);
                if (usec < KernelFiles.readNumber(member.file()).orElse(V1Files.NO_QUOTA)) {
                    write(member, usec);
                }
            }
            job.members().forEach(member -> write(member, job.usecOf(member, shareMillicores)));
        } catch (KernelError e) {
            // The job has made a child with a larger quota since the last survey. The next one finds it.
            if (e.errno() != LibC.EINVAL) {
                throw e;
            }
        }
    }

    private void write(Member member, long usec) {
        KernelError.unlessGone(() -> KernelFiles.update(member.file(), usec));
        written.put(member.directory(), new Written(usec, member.ownUsec()));
    }
}
