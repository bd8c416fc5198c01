package io.ullage.linux.host;

import io.ullage.core.journal.BackendKind;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Level;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.backend.ProtectedSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.BusyThreadScanner;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.SchedulingGroup;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds where protected work's stall can be read: the PSI of batch's neighbours, and the busiest threads of the
 * processes that no neighbour holds. It works in short steps, because one long one would itself show in a service's
 * tail latency.
 */
public final class StallSourceScanner {
    private static final int MAX_CGROUPS = 32;
    private static final int MAX_QUOTAS = 4;
    private static final int DIRECTORIES_PER_SCAN = 128;
    private static final CgroupFiles V1 = CgroupFiles.of(BackendKind.CGROUP_V1);
    private static final CgroupFiles V2 = CgroupFiles.of(BackendKind.CGROUP_V2);
    private static final long STEP_NS = TimeUnit.MILLISECONDS.toNanos(25);
    private static final long SCAN_PAUSE_NS = TimeUnit.SECONDS.toNanos(1);

    /**
     * Where one cgroup's or thread's wait for a CPU is counted.
     *
     * @param cgroup null for a thread
     * @param throttling the {@code cpu.stat} of each cgroup whose quota would make it wait too
     */
    public record Source(Path file, @Nullable Cgroup cgroup, List<Path> throttling) {}

    private final LevelProbe levels;
    private final Cgroup agentCgroup;
    private final CgroupMounts mounts = CgroupMounts.read();
    private final BusyThreadScanner busyThreads = new BusyThreadScanner();
    private final UsageRanking neighbours = new UsageRanking();
    private final UsageRanking parts = new UsageRanking();
    private Map<String, Source> cgroupSources = Map.of();
    private Set<String> walkedNeighbours = Set.of();
    private int walkedDirectories;
    private boolean inScan;
    private volatile Map<String, Cgroup> cgroups = Map.of();
    private volatile Map<String, Source> sources = Map.of();

    /** @param agentCgroup the one that this process is in */
    public StallSourceScanner(LevelProbe levels, Cgroup agentCgroup) {
        this.levels = levels;
        this.agentCgroup = agentCgroup;
    }

    /** Those of CPU stall, by a name for people. For any thread. */
    public Map<String, Source> sources() {
        return sources;
    }

    /** Batch's busiest neighbours, whether their CPU stall is watched or not. */
    public Map<String, Cgroup> cgroups() {
        return cgroups;
    }

    public LevelProbe levels() {
        return levels;
    }

    /**
     * Returns how long to wait before the next step. For one thread.
     *
     * @param capacityLimited whether only Ullage's own workloads count
     * @param watchesCpu whether sources of CPU stall are wanted
     */
    public long step(boolean capacityLimited, IdSet cpus, boolean watchesCpu) {
        if (!inScan) {
            Optional<ProtectedSet> protectedSet = levels.protectedSet(capacityLimited);
            cgroups = neighbours.busiest(protectedSet.map(ProtectedSet::cgroups).orElse(List.of()));
            if (!watchesCpu) {
                return SCAN_PAUSE_NS;
            }
            findCgroupSources();
            busyThreads.beginScan(
                    protectedSet.map(ProtectedSet::loosePids).orElseGet(() -> protectedPids(capacityLimited)),
                    shielded());
        }
        inScan = !busyThreads.step(cpus);
        Map<String, Source> found = new HashMap<>(cgroupSources);
        busyThreads
                .busiest()
                .forEach((name, thread) ->
                        found.put(name, inScan && sources.containsKey(name) ? sources.get(name) : sourceOf(thread)));
        if (!found.equals(sources)) {
            sources = Map.copyOf(found);
        }
        return inScan ? STEP_NS : SCAN_PAUSE_NS;
    }

    /** It walks every neighbour's tree, so for large trees it is done only every few scans. */
    private void findCgroupSources() {
        walkedDirectories = Math.max(0, walkedDirectories - DIRECTORIES_PER_SCAN);
        if (walkedDirectories > 0 && walkedNeighbours.equals(cgroups.keySet())) {
            return;
        }
        walkedNeighbours = cgroups.keySet();
        walkedDirectories = 0;
        Map<Cgroup, List<Path>> throttling = new HashMap<>();
        cgroups.values().forEach(neighbour -> split(neighbour, quotasIn(neighbour), throttling));
        Map<String, Source> found = new HashMap<>();
        parts.busiest(List.copyOf(throttling.keySet()))
                .forEach((name, cgroup) -> found.put(
                        name,
                        new Source(
                                cgroup.file(Controller.UNIFIED, "cpu.pressure"),
                                cgroup,
                                throttling.getOrDefault(cgroup, List.of()))));
        cgroupSources = found;
    }

    private List<Path> quotasIn(Cgroup cgroup) {
        List<Path> tree = cgroup.has(Controller.CPU) ? KernelFiles.walk(cgroup.directory(Controller.CPU)) : List.of();
        walkedDirectories += tree.size();
        return withQuotas(cgroup, tree);
    }

    private static List<Path> withQuotas(Cgroup cgroup, List<Path> directories) {
        CgroupFiles files = cgroup.isV2() ? V2 : V1;
        return directories.stream()
                .filter(directory -> files.quotaMillicores(directory).isPresent())
                .toList();
    }

    /**
     * PSI counts throttling as stall, so a cgroup with a quota is watched apart, where it cannot hide the others. The
     * agent's threads choose to wait, so its cgroup is left out.
     */
    private void split(Cgroup cgroup, List<Path> quotas, Map<Cgroup, List<Path>> throttling) {
        Path directory = cgroup.directory(Controller.UNIFIED);
        boolean holdsAgent = agentCgroup.has(Controller.UNIFIED)
                && agentCgroup.directory(Controller.UNIFIED).startsWith(directory);
        if (holdsAgent && holdsOnlyAgent(directory)) {
            return;
        }
        List<Path> within = quotas.stream()
                .filter(quota -> quota.startsWith(cgroup.directory(Controller.CPU)))
                .toList();
        boolean hasOwnQuota = within.contains(cgroup.directory(Controller.CPU));
        // The processes of a cgroup that is split would go unwatched.
        boolean canLeaveAgentOut = holdsAgent && Cgroup.pidsIn(directory).isEmpty();
        boolean splits = !hasOwnQuota && (!within.isEmpty() || canLeaveAgentOut);
        List<Path> children = splits ? KernelFiles.subdirectories(directory) : List.of();
        if (children.isEmpty()) {
            throttling.put(cgroup, statistics(within));
        }
        children.forEach(child -> split(cgroup.resolve(String.valueOf(child.getFileName())), within, throttling));
    }

    private static boolean holdsOnlyAgent(Path directory) {
        return KernelFiles.countSubdirectories(directory) == 0
                && Cgroup.pidsIn(directory).stream()
                        .flatMap(pid -> ProcessStat.of(pid).stream())
                        .allMatch(stat -> stat.id().pid() == Procfs.ownPid() || stat.parentPid() == Procfs.ownPid());
    }

    private static List<Path> statistics(List<Path> directories) {
        return directories.stream()
                .limit(MAX_QUOTAS)
                .map(directory -> directory.resolve("cpu.stat"))
                .toList();
    }

    private Source sourceOf(BusyThreadScanner.BusyThread thread) {
        Cgroup home = mounts.of(thread.pid());
        return new Source(thread.schedstat(), null, statistics(withQuotas(home, cpuLineage(home))));
    }

    private static List<Path> cpuLineage(Cgroup cgroup) {
        return cgroup.has(Controller.CPU) ? Cgroup.lineage(cgroup.directory(Controller.CPU)) : List.of();
    }

    /** Without cgroups of its own, batch yields to a process if all of it is in that process's scheduling group. */
    private IntPredicate shielded() {
        if (!levels.batchCgroups().isEmpty()) {
            return pid -> false;
        }
        Set<SchedulingGroup> ofBatch = levels.pidsOf(Level.RECLAIMED).stream()
                .limit(MAX_CGROUPS)
                .map(this::groupOf)
                .collect(Collectors.toSet());
        return pid -> ofBatch.equals(Set.of(groupOf(pid)));
    }

    private SchedulingGroup groupOf(int pid) {
        return SchedulingGroup.of(pid, cpuLineage(mounts.of(pid)));
    }

    private Collection<Integer> protectedPids(boolean capacityLimited) {
        Set<Integer> batch = levels.pidsOf(Level.RECLAIMED);
        return capacityLimited
                ? levels.pidsOf(Level.SHARED)
                : Procfs.pids().stream().filter(pid -> !batch.contains(pid)).toList();
    }

    /** Chooses, if there are too many cgroups, those that have used the most CPU since it last chose. */
    private static final class UsageRanking {
        private Map<Cgroup, Long> usedUsec = Map.of();

        Map<String, Cgroup> busiest(List<Cgroup> candidates) {
            Map<Cgroup, Long> before = usedUsec;
            usedUsec = candidates.size() <= MAX_CGROUPS
                    ? Map.of()
                    : candidates.stream().collect(Collectors.toMap(cgroup -> cgroup, StallSourceScanner::usageUsec));
            return candidates.stream()
                    .sorted(Comparator.comparingLong(
                            cgroup -> before.getOrDefault(cgroup, 0L) - usedUsec.getOrDefault(cgroup, 0L)))
                    .limit(MAX_CGROUPS)
                    .collect(Collectors.toUnmodifiableMap(
                            cgroup -> "cgroup "
                                    + cgroup.directory(Controller.UNIFIED).getFileName(),
                            cgroup -> cgroup,
                            (first, second) -> first));
        }
    }

    private static long usageUsec(Cgroup cgroup) {
        return KernelFiles.readAfter(cgroup.file(Controller.UNIFIED, "cpu.stat"), "usage_usec").stream()
                .findFirst()
                .flatMap(KernelFiles::number)
                .orElse(0L);
    }
}
