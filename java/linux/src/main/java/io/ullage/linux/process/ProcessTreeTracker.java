package io.ullage.linux.process;

import io.ullage.core.workload.ProcessId;
import io.ullage.ffi.LibUllage;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Follows each workload's processes where there is no cgroup to hold them. A new process joins its parent's family; an
 * orphan is known by the variable that {@code ullage run} puts in the environment. Thread-safe.
 */
public final class ProcessTreeTracker {
    public static final String MARKER = "ULLAGE_WORKLOAD";
    public static final String CONTAINER_MARKER = "ULLAGE_CONTAINER";

    /** Bounds the files that one refresh reads to find zombies. */
    private static final int MAX_CHECKS = 32;

    /** One that has not run is checked all the same after this many refreshes, in case its clock is coarse. */
    private static final int REFRESHES_PER_CHECK = 256;

    /** Pids are used again, so the listing of the others must not get old. */
    private static final int REFRESHES_PER_LISTING = 8;

    /** Each refresh keeps this share of a process's earlier use, so that a short rest does not hide a busy one. */
    private static final double DECAY = 0.7;

    private static final long SHORTEST_INTERVAL_NS = TimeUnit.MILLISECONDS.toNanos(250);

    private static final Duration EXEC_WAIT = Duration.ofMillis(200);

    private final Set<String> uids = new HashSet<>();
    private final Map<Integer, Member> members = new ConcurrentHashMap<>();
    private final Set<Integer> unmanaged = new HashSet<>();
    private long refreshes;
    private volatile long version;
    private boolean mayHaveNew;
    private long refreshedNs = System.nanoTime();

    /** A process, as of the last refresh. */
    public static final class Member {
        private final String uid;
        private final ProcessId process;
        private volatile long cpuNs;
        private volatile double recentCpus;
        private long checkedCpuNs;
        private long checkedIn;

        private Member(String uid, ProcessId process) {
            this.uid = uid;
            this.process = process;
            checkedCpuNs = -1;
        }

        public String uid() {
            return uid;
        }

        public ProcessId process() {
            return process;
        }

        /** While this stands still, the process can neither have grown nor have ended. */
        public long cpuNs() {
            return cpuNs;
        }

        /** The most CPUs that it has used of late. */
        public double recentCpus() {
            return recentCpus;
        }

        /** Returns whether it has run, or has no clock any more. */
        private boolean readClock(long elapsedNs) {
            long beforeNs = cpuNs;
            cpuNs = LibUllage.cpuTime(process.pid());
            recentCpus = Math.max(recentCpus * DECAY, (cpuNs - beforeNs) / (double) elapsedNs);
            return cpuNs != beforeNs || cpuNs < 0;
        }
    }

    public synchronized void found(String uid, @Nullable ProcessId founder) {
        mayHaveNew |= uids.add(uid);
        if (founder != null && ProcessStat.isAlive(founder)) {
            Member known = members.get(founder.pid());
            if (known == null || !known.uid.equals(uid) || !known.process.equals(founder)) {
                members.put(founder.pid(), new Member(uid, founder));
                version++;
            }
        }
    }

    public synchronized void forget(String uid) {
        uids.remove(uid);
        members.values().removeIf(member -> member.uid.equals(uid));
        version++;
    }

    /** Changes whenever the members or their figures may have. */
    public long version() {
        return version;
    }

    /** Never waits for a scan, since the guard calls it. */
    public List<Member> membersOf(Predicate<String> uid) {
        return members.values().stream().filter(member -> uid.test(member.uid)).toList();
    }

    public List<ProcessId> of(Predicate<String> uid) {
        return membersOf(uid).stream().map(Member::process).toList();
    }

    /** Reads the processes that are new. A member that sleeps costs one system call, and any other process nothing. */
    public synchronized void refresh() {
        if (uids.isEmpty()) {
            unmanaged.clear();
            return;
        }
        long nowNs = System.nanoTime();
        long elapsedNs = Math.max(SHORTEST_INTERVAL_NS, nowNs - refreshedNs);
        refreshedNs = nowNs;
        // The dead go first: a child that one of them left behind is then sure to be in the listing.
        dropEnded(elapsedNs);
        // Only a member that has run can have started another.
        if (mayHaveNew || refreshes % REFRESHES_PER_LISTING == 0) {
            int known = members.size();
            findNew(elapsedNs);
            // A newcomer's clock is read after the listing, and it may have started another in between.
            mayHaveNew = members.size() > known;
        }
        version++;
    }

    private void findNew(long elapsedNs) {
        Set<Integer> pids = new HashSet<>(Procfs.pids());
        unmanaged.retainAll(pids);
        pids.stream()
                .filter(pid -> !unmanaged.contains(pid) && !members.containsKey(pid))
                .map(ProcessStat::ofLiving)
                .flatMap(Optional::stream)
                // Parents before their children.
                .sorted(Comparator.<ProcessStat>comparingLong(stat -> stat.id().startTicks())
                        .thenComparingInt(stat -> stat.id().pid()))
                .forEach(stat -> classify(stat, elapsedNs));
    }

    /** A zombie still has a clock, and so has a later process with the same pid. Both show as a change of it. */
    private void dropEnded(long elapsedNs) {
        refreshes++;
        List<Member> due = new ArrayList<>();
        for (Member member : List.copyOf(members.values())) {
            mayHaveNew |= member.readClock(elapsedNs);
            if (member.cpuNs < 0 && !ProcessStat.isAlive(member.process)) {
                members.remove(member.process.pid());
            } else if (member.cpuNs != member.checkedCpuNs || refreshes - member.checkedIn > REFRESHES_PER_CHECK) {
                due.add(member);
            }
        }
        due.sort(Comparator.comparingLong(member -> member.checkedIn));
        for (Member member : due.subList(0, Math.min(MAX_CHECKS, due.size()))) {
            if (!ProcessStat.isAlive(member.process)) {
                members.remove(member.process.pid());
            }
            member.checkedCpuNs = member.cpuNs;
            member.checkedIn = refreshes;
        }
    }

    private void classify(ProcessStat stat, long elapsedNs) {
        int pid = stat.id().pid();
        Optional<String> uid = Optional.ofNullable(members.get(stat.parentPid()))
                .filter(parent -> ProcessStat.isAlive(parent.process))
                .map(Member::uid)
                .or(() -> markerOf(stat).filter(uids::contains));
        if (uid.isEmpty()) {
            unmanaged.add(pid);
            return;
        }
        var member = new Member(uid.get(), stat.id());
        member.readClock(elapsedNs);
        members.put(pid, member);
    }

    /**
     * A process has neither arguments nor an environment while it execs, which an orphan has often just begun to do.
     */
    private static Optional<String> markerOf(ProcessStat stat) {
        int pid = stat.id().pid();
        return Procfs.environmentVariable(pid, MARKER).or(() -> {
            Polling.until(
                    EXEC_WAIT,
                    () -> stat.isKernelThread()
                            || !KernelFiles.read(Procfs.of(pid).resolve("cmdline"))
                                    .equals(Optional.of(""))
                            || !ProcessStat.isAlive(stat.id()));
            return Procfs.environmentVariable(pid, MARKER);
        });
    }
}
