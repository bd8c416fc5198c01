package io.ullage.linux.systemd;

import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/** Finds the cgroups of units, with no call to systemd. */
public final class UnitCgroups {
    private UnitCgroups() {}

    /** Empty while the unit does not run. */
    public static Optional<Path> directoryOf(String unit, Path top) {
        return Files.isDirectory(top.resolve(unit))
                ? Optional.of(top.resolve(unit))
                : KernelFiles.list(top).stream()
                        .filter(name -> name.endsWith(".slice"))
                        .flatMap(slice -> directoryOf(unit, top.resolve(slice)).stream())
                        .findFirst();
    }

    /** The innermost service that a process is in. */
    public static Optional<String> serviceOf(int pid) {
        return KernelFiles.readLines(Procfs.of(pid).resolve("cgroup")).stream()
                .filter(line -> line.startsWith("0::") || line.contains(":name=systemd:"))
                .flatMap(line -> Arrays.stream(line.split("/", -1)))
                .filter(part -> part.endsWith(".service") || part.endsWith(".scope"))
                .reduce((outer, inner) -> inner)
                .filter(unit -> unit.endsWith(".service"));
    }
}
