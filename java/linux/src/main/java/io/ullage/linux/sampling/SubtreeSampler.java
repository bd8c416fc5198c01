package io.ullage.linux.sampling;

import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.PathBytes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Samples the same files in every cgroup below a directory. */
public final class SubtreeSampler implements AutoCloseable {
    private final Path root;
    private final List<String> fileNames;
    private final Sampler sampler = Sampler.withSpareDescriptors();
    private final Map<String, Integer> rows = new TreeMap<>();

    public SubtreeSampler(Path root, List<String> fileNames) {
        for (String name : fileNames) {
            if (!FileFormat.cgroupFiles().contains(name)) {
                throw Failure.badInput("cannot sample '%s'; choose from %s"
                        .formatted(name, String.join(", ", FileFormat.cgroupFiles())));
            }
        }
        if (!Files.isDirectory(root)) {
            throw Failure.badInput(root + " is not a directory; give a cgroup's, such as /sys/fs/cgroup/system.slice");
        }
        this.root = root;
        this.fileNames = fileNames.stream().distinct().toList();
        rescan();
    }

    /** Follows cgroups that have come or gone. */
    public void rescan() {
        Set<String> present = KernelFiles.walk(root).stream()
                .skip(1)
                .map(cgroup -> PathBytes.relative(root, cgroup))
                .collect(Collectors.toSet());
        for (String name : List.copyOf(rows.keySet())) {
            if (!present.contains(name)) {
                sampler.remove(requireNonNull(rows.remove(name)));
            }
        }
        present.stream()
                .sorted()
                .forEach(name -> rows.computeIfAbsent(
                        name,
                        unused -> sampler.add(fileNames.stream()
                                .map(PathBytes.resolve(root, name)::resolve)
                                .toList())));
    }

    public Sampler sampler() {
        return sampler;
    }

    /** The sampler's rows, by path relative to the root. */
    public Map<String, Integer> rows() {
        return Collections.unmodifiableMap(rows);
    }

    @Override
    public void close() {
        sampler.close();
    }
}
