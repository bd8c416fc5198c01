package io.ullage.linux.cgroup;

import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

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

    public MemoryStatFlusher(CgroupFiles files) {
        this.files = files;
    }

    /** Reads the cgroups below this one whose usage has moved, each after those below it. */
    public void flushBelow(Path memoryDirectory) {
        if (usageByDirectory.size() > MAX_REMEMBERED) {
            usageByDirectory.clear();
        }
        flushBelow(memoryDirectory, 1);
    }

    private void flushBelow(Path directory, int depth) {
        if (depth > MAX_DEPTH || KernelFiles.countSubdirectories(directory) <= 0) {
            return;
        }
        for (Path child : KernelFiles.subdirectories(directory)) {
            long usage = files.memoryUsage(child).orElse(0L);
            if (Math.abs(usage - usageByDirectory.getOrDefault(child, 0L)) >= LEAST_CHANGE_BYTES) {
                usageByDirectory.put(child, usage);
                flushBelow(child, depth + 1);
                KernelFiles.read(child.resolve("memory.stat"));
            }
        }
    }
}
