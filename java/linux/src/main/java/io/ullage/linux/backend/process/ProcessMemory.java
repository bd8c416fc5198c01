package io.ullage.linux.backend.process;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryCounters;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessTreeTracker;
import io.ullage.linux.sampling.MemoryReader;
import io.ullage.linux.sampling.SampleFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/**
 * Corrects the cheap figure of a process's {@code statm} by the exact one of its {@code smaps_rollup}, which is slow to
 * read and can wait for the process. Thread-safe.
 */
final class ProcessMemory {
    /** Bounds the files that are read again for one sum. */
    private static final int MAX_READS = 64;

    /** Among more processes than this, those that sleep are seldom measured. */
    private static final int CROWD = 64;

    /** The pages of a process that sleeps are swapped out, and its share of them changes as others come and go. */
    private static final long SLEEPERS_PERIOD_NS = TimeUnit.MINUTES.toNanos(1);

    /** @param anonymousBytes what {@code statm} would have said at the time */
    private record Exact(MemoryAccount account, long anonymousBytes, long cpuNs) {}

    /** What {@code statm} said, and how long the process had run by then. */
    private record Rough(long anonymousBytes, long cpuNs, long readNs) {}

    private final MemoryReader reader = new MemoryReader();
    private final Map<ProcessId, Exact> exactByProcess = new ConcurrentHashMap<>();
    private final Map<ProcessId, Rough> roughByProcess = new ConcurrentHashMap<>();
    private volatile long allMeasuredNs = System.nanoTime();
    private volatile int allMeasuredCount;

    MemoryAccount refine(ProcessId process, long anonymousBytes) {
        // A new process may share all that it has with its parent, so only its growth counts until it is measured.
        Exact exact = exactByProcess.computeIfAbsent(
                process, unused -> new Exact(MemoryAccount.ofUnsorted(anonymousBytes), anonymousBytes, -1));
        long growth = anonymousBytes - exact.anonymousBytes();
        if (growth == 0) {
            return exact.account();
        }
        return growth > 0
                ? exact.account().plus(MemoryAccount.ofHeap(growth))
                : exact.account().minus(MemoryAccount.ofHeap(-growth));
    }

    /**
     * Sums the memory of processes that no sweep reads. Of those that have run, the longest unread are read again for
     * the next sum.
     */
    MemoryAccount sumOf(List<ProcessTreeTracker.Member> members) {
        List<Map.Entry<ProcessTreeTracker.Member, Long>> outdated = new ArrayList<>();
        MemoryAccount sum = MemoryAccount.NONE;
        for (ProcessTreeTracker.Member member : members) {
            Rough rough = roughOf(member);
            sum = sum.plus(refine(member.process(), rough.anonymousBytes()));
            if (rough.cpuNs() != member.cpuNs()) {
                outdated.add(Map.entry(member, rough.readNs()));
            }
        }
        outdated.stream()
                .sorted(Map.Entry.comparingByValue())
                .limit(MAX_READS)
                .forEach(entry -> roughByProcess.remove(entry.getKey().process()));
        return sum;
    }

    /** Says that sweeps read this process, so that an old figure is not used when they no longer do. */
    void leaveToSweeps(ProcessId process) {
        roughByProcess.remove(process);
    }

    private Rough roughOf(ProcessTreeTracker.Member member) {
        return roughByProcess.computeIfAbsent(member.process(), process -> {
            long cpuNs = member.cpuNs();
            SampleFiles statm = SampleFiles.row(List.of(Procfs.of(process.pid()).resolve("statm")));
            return new Rough(reader.read(statm).account().held(), cpuNs, System.nanoTime());
        });
    }

    /** Measures these processes, and forgets all others. One that is out of reach keeps its rough figure. */
    void measure(List<ProcessTreeTracker.Member> members) {
        Set<ProcessId> present =
                members.stream().map(ProcessTreeTracker.Member::process).collect(Collectors.toSet());
        exactByProcess.keySet().retainAll(present);
        roughByProcess.keySet().retainAll(present);
        boolean all = members.size() <= CROWD
                || Math.abs(members.size() - allMeasuredCount) > members.size() / 8
                || System.nanoTime() - allMeasuredNs > SLEEPERS_PERIOD_NS;
        if (all) {
            allMeasuredNs = System.nanoTime();
            allMeasuredCount = members.size();
        }
        for (ProcessTreeTracker.Member member : members) {
            Exact known = exactByProcess.get(member.process());
            if (all || known == null || known.cpuNs() != member.cpuNs()) {
                measure(member.process(), member.cpuNs());
            }
        }
    }

    private void measure(ProcessId process, long cpuNs) {
        Path directory = Procfs.of(process.pid());
        Map<String, Long> bytes = Procfs.bytesIn(directory.resolve("smaps_rollup"));
        // Before Linux 5.3 the file does not tell the kinds of page apart.
        if (!bytes.containsKey("Pss_Anon")) {
            exactByProcess.put(process, new Exact(MemoryAccount.NONE, 0, cpuNs));
            return;
        }
        bytes.put("VmPTE", Procfs.bytesIn(directory.resolve("status"), "VmPTE").orElse(0L));
        long anonymous = bytes.getOrDefault("Anonymous", 0L);
        exactByProcess.put(
                process, new Exact(MemoryCounters.ofProcess(key -> bytes.getOrDefault(key, 0L)), anonymous, cpuNs));
        roughByProcess.put(process, new Rough(anonymous, cpuNs, System.nanoTime()));
    }
}
