package io.ullage.linux.backend.process;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessTreeTracker;
import io.ullage.linux.sampling.SampleFiles;
import java.nio.file.Path;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Chooses the processes that sweeps read, since each costs the guard two files at every tick. Of a large workload those
 * are its oldest and its busiest, and the memory of the others is added to the oldest's row. Thread-safe.
 */
final class ProcessRows {
    /** A workload of no more processes than this has a row for each. */
    static final int FEW = 16;

    /** A service counts whatever little it uses, since that decides what is lent. */
    private static final double BUSY_SERVICE_CPUS = 0.0001;

    private static final double BUSY_BATCH_CPUS = 0.01;

    private static final Comparator<ProcessTreeTracker.Member> BY_AGE = Comparator.comparing(
            ProcessTreeTracker.Member::process,
            Comparator.comparingLong(ProcessId::startTicks).thenComparingInt(ProcessId::pid));

    /** @param others the memory of the processes that have no row */
    private record Row(ProcessId process, MemoryAccount others) {}

    private record Refinement(ProcessMemory memory, Map<List<Path>, Row> rows) implements SampleFiles.Refinement {
        @Override
        public MemoryAccount refine(List<Path> files, MemoryAccount rough) {
            Row row = rows.get(files);
            return row == null
                    ? rough
                    : memory.refine(row.process(), rough.held()).plus(row.others());
        }
    }

    private record Chosen(long version, Map<List<Path>, Row> rows) {}

    private final ProcessMemory memory = new ProcessMemory();
    private final Map<String, Chosen> chosenByUid = new ConcurrentHashMap<>();
    private final AtomicLong measurements = new AtomicLong();
    private final ProcessTreeTracker tracker;

    ProcessRows(ProcessTreeTracker tracker) {
        this.tracker = tracker;
    }

    /** Measures every process exactly. It may block for long. */
    void measure() {
        memory.measure(tracker.membersOf(any -> true));
        measurements.incrementAndGet();
    }

    void forget(String uid) {
        chosenByUid.remove(uid);
    }

    SampleFiles sourcesOf(Collection<String> uids, boolean batch) {
        long version = tracker.version() + measurements.get();
        Map<List<Path>, Row> rows = new LinkedHashMap<>();
        for (String uid : uids) {
            Chosen chosen = chosenByUid.get(uid);
            if (chosen == null || chosen.version() != version) {
                chosen = new Chosen(version, rowsOf(tracker.membersOf(uid::equals), batch));
                // One with no process is not kept, since it may have been forgotten already.
                if (!chosen.rows().isEmpty()) {
                    chosenByUid.put(uid, chosen);
                }
            }
            rows.putAll(chosen.rows());
        }
        return new SampleFiles(List.copyOf(rows.keySet()), new Refinement(memory, rows));
    }

    private Map<List<Path>, Row> rowsOf(List<ProcessTreeTracker.Member> family, boolean batch) {
        Map<List<Path>, Row> rows = new LinkedHashMap<>();
        if (family.isEmpty()) {
            return rows;
        }
        ProcessTreeTracker.Member oldest = Collections.min(family, BY_AGE);
        Set<ProcessTreeTracker.Member> swept = new HashSet<>(family.size() <= FEW ? family : busiest(family, batch));
        swept.add(oldest);
        MemoryAccount others = memory.sumOf(
                family.stream().filter(member -> !swept.contains(member)).toList());
        swept.stream().sorted(BY_AGE).forEach(member -> {
            Path directory = Procfs.of(member.process().pid());
            memory.leaveToSweeps(member.process());
            rows.put(
                    List.of(directory.resolve("stat"), directory.resolve("statm")),
                    new Row(member.process(), member.equals(oldest) ? others : MemoryAccount.NONE));
        });
        return rows;
    }

    /** Their use is copied first, since a refresh may change it during the sort. */
    private static List<ProcessTreeTracker.Member> busiest(List<ProcessTreeTracker.Member> family, boolean batch) {
        return family.stream()
                .filter(member -> member.recentCpus() >= (batch ? BUSY_BATCH_CPUS : BUSY_SERVICE_CPUS))
                .map(member -> Map.entry(member, -member.recentCpus()))
                .sorted(Map.Entry.comparingByValue())
                .limit(batch ? Math.max(FEW, 2L * Runtime.getRuntime().availableProcessors()) : Long.MAX_VALUE)
                .map(Map.Entry::getKey)
                .toList();
    }
}
