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
public record Sources(List<List<Path>> rows, Refinement refinement) {
    public static final Sources NONE = new Sources(List.of());

    /** It never blocks, and any thread may call it. */
    public interface Refinement {
        Refinement NONE = (row, rough) -> rough;

        MemoryAccount refine(List<Path> row, MemoryAccount rough);
    }

    public Sources(List<List<Path>> rows) {
        this(rows, Refinement.NONE);
    }

    public static Sources row(List<Path> files) {
        return new Sources(List.of(files));
    }

    public Sources plus(Sources other) {
        return new Sources(Stream.concat(rows.stream(), other.rows.stream()).toList(), refinement);
    }
}
