package io.ullage.linux.host;

import io.ullage.core.memory.CacheUse;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.quantity.Amounts;
import io.ullage.linux.backend.LevelProbe;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reads the services one by one, for the two things that the figures of the whole can hide. For one thread, which
 * reading a process can block.
 *
 * <p>The kernel counts mapped shared memory among mapped files, so an account takes all shared memory off that figure,
 * and one service's tmpfs files then hide another's mappings. And under the multi-generational LRU a page that is read
 * again does not become active, so the only sign of use is that a service reads more than its disk gives it.
 */
public final class ServiceCacheScanner {
    private static final Path GENERATIONS = Path.of("/sys/kernel/mm/lru_gen/enabled");
    private static final int MAX_DEPTH = 4;
    private static final int MAX_CGROUPS = 512;
    private static final int MAX_PROCESSES = 256;
    private static final long LEAST_BYTES = 16 * Amounts.MIB;
    private static final double READ_DECAY_NS = 60e9;

    /** @param totals by pid, what each process has read from the cache since it started */
    private record Reader(Map<Integer, Long> totals, double recentBytes) {}

    private final LevelProbe levels;
    private final CgroupFiles files;
    private Map<Path, Reader> readers = Map.of();
    private long scannedNs;

    public ServiceCacheScanner(LevelProbe levels, CgroupFiles files) {
        this.files = files;
        this.levels = levels;
    }

    public CacheUse scan(List<Path> tops, long nowNs) {
        boolean generations = KernelFiles.read(GENERATIONS)
                .filter(mask -> (Integer.decode(mask) & 1) != 0)
                .isPresent();
        if (!generations && Procfs.bytesIn(Procfs.MEMINFO, "Shmem").orElse(0L) < LEAST_BYTES) {
            return CacheUse.NONE;
        }

        double decay = readers.isEmpty() ? 0 : Math.exp((scannedNs - nowNs) / READ_DECAY_NS);
        Map<Path, Reader> next = new HashMap<>();
        long mapped = 0;
        long read = 0;
        for (Path service : servicesBelow(tops)) {
            MemoryAccount account = files.memoryOf(service);
            mapped += account.mapped();
            if (generations && account.cache() >= LEAST_BYTES) {
                Reader reader = follow(service, decay);
                next.put(service, reader);
                read += Math.max(account.mapped(), Math.min(account.cache(), (long) reader.recentBytes()));
            }
        }
        readers = next;
        scannedNs = nowNs;
        return new CacheUse(mapped, read);
    }

    private List<Path> servicesBelow(List<Path> tops) {
        Set<Path> batch = levels.batchCgroups().stream()
                .map(cgroup -> cgroup.directory(Controller.MEMORY))
                .collect(Collectors.toSet());
        Predicate<Path> matters = directory ->
                !batch.contains(directory) && files.memoryUsage(directory).orElse(LEAST_BYTES) >= LEAST_BYTES;
        return tops.stream()
                .flatMap(top -> leavesOf(top, matters, 0))
                .limit(MAX_CGROUPS)
                .toList();
    }

    private static Stream<Path> leavesOf(Path directory, Predicate<Path> matters, int depth) {
        if (!matters.test(directory)) {
            return Stream.empty();
        }
        return depth == MAX_DEPTH || KernelFiles.countSubdirectories(directory) <= 0
                ? Stream.of(directory)
                : KernelFiles.subdirectories(directory).stream().flatMap(child -> leavesOf(child, matters, depth + 1));
    }

    /** What a process read before its service was first seen may be long past, and does not count. */
    private Reader follow(Path service, double decay) {
        Map<Integer, Long> totals = KernelFiles.walk(service).stream()
                .flatMap(directory -> Cgroup.pidsIn(directory).stream())
                .limit(MAX_PROCESSES)
                .collect(Collectors.toMap(pid -> pid, ServiceCacheScanner::cachedReadsOf, Math::max));
        Reader before = readers.get(service);
        if (before == null) {
            return new Reader(totals, 0);
        }
        long fresh = totals.entrySet().stream()
                .mapToLong(total ->
                        Math.max(0, total.getValue() - before.totals().getOrDefault(total.getKey(), 0L)))
                .sum();
        return new Reader(totals, before.recentBytes() * decay + fresh);
    }

    private static long cachedReadsOf(int pid) {
        List<String> words = KernelFiles.readWords(Procfs.of(pid).resolve("io"));
        ToLongFunction<String> figure =
                key -> words.contains(key) ? Long.parseLong(words.get(words.indexOf(key) + 1)) : 0;
        return figure.applyAsLong("rchar:") - figure.applyAsLong("read_bytes:");
    }
}
