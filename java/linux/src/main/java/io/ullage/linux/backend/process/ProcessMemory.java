package io.ullage.linux.backend.process;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryCounters;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.SampleFiles;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Corrects the cheap figure of a process's {@code statm} by the exact one of its {@code smaps_rollup}, which is slow to
 * read and can wait for the process. Thread-safe.
 */
public final class ProcessMemory implements SampleFiles.Refinement {
    /** @param anonymousBytes what {@code statm} would have said at the time */
    private record Exact(MemoryAccount account, long anonymousBytes) {}

    private static final Exact OUT_OF_REACH = new Exact(MemoryAccount.NONE, 0);

    private final Map<List<Path>, Exact> byRow = new ConcurrentHashMap<>();

    public SampleFiles sourcesOf(List<ProcessId> processes) {
        return new SampleFiles(processes.stream().map(ProcessMemory::rowOf).toList(), this);
    }

    private static List<Path> rowOf(ProcessId process) {
        Path directory = Procfs.of(process.pid());
        return List.of(directory.resolve("stat"), directory.resolve("statm"));
    }

    @Override
    public MemoryAccount refine(List<Path> row, MemoryAccount rough) {
        // A new process may share all that it has with its parent, so only its growth counts until it is measured.
        Exact exact =
                byRow.computeIfAbsent(row, unused -> new Exact(MemoryAccount.ofUnsorted(rough.held()), rough.held()));
        long growth = rough.held() - exact.anonymousBytes();
        return growth >= 0
                ? exact.account().plus(MemoryAccount.ofHeap(growth))
                : exact.account().minus(MemoryAccount.ofHeap(-growth));
    }

    /** Measures these processes, and forgets all others. One that is out of reach keeps its rough figure. */
    public void measure(List<ProcessId> processes) {
        List<List<Path>> rows = processes.stream().map(ProcessMemory::rowOf).toList();
        byRow.keySet().retainAll(new HashSet<>(rows));
        for (List<Path> row : rows) {
            Path statm = row.get(1);
            Map<String, Long> bytes = Procfs.bytesIn(statm.resolveSibling("smaps_rollup"));
            // Before Linux 5.3 the file does not tell the kinds of page apart.
            if (bytes.containsKey("Pss_Anon")) {
                bytes.put(
                        "VmPTE",
                        Procfs.bytesIn(statm.resolveSibling("status"), "VmPTE").orElse(0L));
                byRow.put(
                        row,
                        new Exact(
                                MemoryCounters.ofProcess(key -> bytes.getOrDefault(key, 0L)),
                                bytes.getOrDefault("Anonymous", 0L)));
            } else {
                byRow.put(row, OUT_OF_REACH);
            }
        }
    }
}
