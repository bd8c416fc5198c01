package io.ullage.linux.sampling;

import io.ullage.core.memory.MemoryAccount;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/**
 * The files that measure one thing. Each inner list is one row: a cgroup has one, and a family of processes many.
 *
 * @param refinement what is known of a row's memory beyond what its files say
 */
public record SampleFiles(List<List<Path>> rows, Refinement refinement) {
    public static final SampleFiles NONE = new SampleFiles(List.of());

    /** It never blocks, and any thread may call it. */
    public interface Refinement {
        Refinement NONE = (row, rough) -> rough;

        MemoryAccount refine(List<Path> row, MemoryAccount rough);
    }

    public SampleFiles(List<List<Path>> rows) {
        this(rows, Refinement.NONE);
    }

    public static SampleFiles row(List<Path> files) {
        return new SampleFiles(List.of(files));
    }

    public SampleFiles plus(SampleFiles other) {
        return new SampleFiles(Stream.concat(rows.stream(), other.rows.stream()).toList(), refinement);
    }
}
