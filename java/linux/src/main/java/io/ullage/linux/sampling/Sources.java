package io.ullage.linux.sampling;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The files that measure one thing. Each inner list is one row: a cgroup has one, and a family of processes many. */
public record Sources(List<List<Path>> rows) {
    public static final Sources NONE = new Sources(List.of());

    public static Sources row(List<Path> files) {
        return new Sources(List.of(files));
    }

    public Sources plus(Sources other) {
        return new Sources(Stream.concat(rows.stream(), other.rows.stream()).toList());
    }
}
