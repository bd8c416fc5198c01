package io.ullage.linux.cgroup;

import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.util.List;

/**
 * A file of a cgroup, and what it should hold.
 *
 * @param accepted how it reads when it is right, the usual way first
 * @param setter makes it so, and writes nothing if it is already
 */
public record Knob(Path file, List<String> accepted, Runnable setter) {
    static Knob of(Path file, Object value) {
        return of(file, value, () -> KernelFiles.update(file, value));
    }

    static Knob of(Path file, Object value, Runnable setter) {
        return new Knob(file, List.of(value.toString()), setter);
    }

    public boolean holds() {
        return KernelFiles.read(file).filter(accepted::contains).isPresent();
    }

    /** The same, with a step before each write. */
    public Knob after(Runnable step) {
        return new Knob(file, accepted, () -> {
            if (!holds()) {
                step.run();
            }
            setter.run();
        });
    }
}
