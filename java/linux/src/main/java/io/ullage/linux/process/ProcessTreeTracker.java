package io.ullage.linux.process;

import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.Procfs;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Follows each workload's processes where there is no cgroup to hold them. A new process joins its parent's family; an
 * orphan is known by the variable that {@code ullage run} puts in the environment. Thread-safe.
 */
public final class ProcessTreeTracker {
    public static final String MARKER = "ULLAGE_WORKLOAD";
    public static final String CONTAINER_MARKER = "ULLAGE_CONTAINER";

    private final Set<String> uids = new HashSet<>();
    private final Map<Integer, Member> members = new ConcurrentHashMap<>();
    private final Set<Integer> unmanaged = new HashSet<>();

    private record Member(String uid, ProcessId process) {}

    public synchronized void found(String uid, @Nullable ProcessId founder) {
        uids.add(uid);
        if (founder != null && ProcessStat.isAlive(founder)) {
            members.put(founder.pid(), new Member(uid, founder));
        }
    }

    public synchronized void forget(String uid) {
        uids.remove(uid);
        members.values().removeIf(member -> member.uid().equals(uid));
    }

    /** Never waits for a scan, since the guard calls it. */
    public List<ProcessId> of(Predicate<String> uid) {
        return members.values().stream()
                .filter(member -> uid.test(member.uid()))
                .map(Member::process)
                .toList();
    }

    /** Reads the members and the processes that are new. Known unmanaged processes cost nothing. */
    public synchronized void refresh() {
        if (uids.isEmpty()) {
            unmanaged.clear();
            return;
        }
        // The dead go first: a child that one of them left behind is then sure to be in the listing.
        members.values().removeIf(member -> !ProcessStat.isAlive(member.process()));
        Set<Integer> pids = new HashSet<>(Procfs.pids());
        unmanaged.retainAll(pids);
        pids.stream()
                .filter(pid -> !unmanaged.contains(pid) && !members.containsKey(pid))
                .map(ProcessStat::ofLiving)
                .flatMap(Optional::stream)
                // Parents before their children.
                .sorted(Comparator.<ProcessStat>comparingLong(stat -> stat.id().startTicks())
                        .thenComparingInt(stat -> stat.id().pid()))
                .forEach(this::classify);
    }

    private void classify(ProcessStat stat) {
        int pid = stat.id().pid();
        Optional<String> uid = Optional.ofNullable(members.get(stat.parentPid()))
                .map(Member::uid)
                .or(() -> Procfs.environmentVariable(pid, MARKER).filter(uids::contains));
        uid.ifPresentOrElse(family -> members.put(pid, new Member(family, stat.id())), () -> unmanaged.add(pid));
    }
}
