package io.ullage.linux.cgroup;

import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Gets a cgroup's memory.stat moving again. Since Linux 6.16 a cgroup whose own figures wait for a flush no longer
 * tells its ancestors of further changes, and so theirs stand still for up to 2 s. Reading its file flushes it. For one
 * thread.
 */
public final class MemoryStatFlusher {
    private static final long LEAST_CHANGE_BYTES = 256 * 1024;
    private static final int MAX_DEPTH = 6;
    private static final int MAX_REMEMBERED = 16_384;

    private final CgroupFiles files;
    private final Map<Path, Long> usageByDirectory = new HashMap<>();

    /** Listing a cgroup costs more than flushing it, and a service may be waiting for the CPU meanwhile. */
    private final Map<Path, List<Path>> childrenByDirectory = new HashMap<>();

    public MemoryStatFlusher(CgroupFiles files) {
        this.files = files;
    }

    /** Reads the cgroups below this one whose usage has moved, each after those below it. */
    public void flushBelow(Path memoryDirectory) {
        if (usageByDirectory.size() > MAX_REMEMBERED) {
            usageByDirectory.clear();
            childrenByDirectory.clear();
        }
        flushBelow(memoryDirectory, 1);
    }

    private void flushBelow(Path directory, int depth) {
        int count = depth > MAX_DEPTH ? 0 : KernelFiles.countSubdirectories(directory);
        if (count <= 0) {
            return;
        }
        List<Path> known = childrenByDirectory.getOrDefault(directory, List.of());
        if (known.size() != count || !flushAll(known, depth)) {
            List<Path> children = KernelFiles.subdirectories(directory);
            childrenByDirectory.put(directory, children);
            flushAll(children, depth);
        }
    }

    /** Returns false if one of them has gone, in which case another may have come. */
    private boolean flushAll(List<Path> children, int depth) {
        boolean allExist = true;
        for (Path child : children) {
            Optional<Long> usage = files.memoryUsage(child);
            allExist &= usage.isPresent();
            if (usage.isPresent()
                    && Math.abs(usage.get() - usageByDirectory.getOrDefault(child, 0L)) >= LEAST_CHANGE_BYTES) {
                usageByDirectory.put(child, usage.get());
                flushBelow(child, depth + 1);
                KernelFiles.read(child.resolve("memory.stat"));
            }
        }
        return allExist;
    }
}
