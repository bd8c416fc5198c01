package io.ullage.linux.cgroup;

import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.PathBytes;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.process.ProcessStat;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One cgroup: a directory in each hierarchy. On v2 they are all the same directory. */
public record Cgroup(Map<Controller, Path> directories) {
    private static final Duration REMOVAL_WAIT = Duration.ofSeconds(3);
    private static final Set<PosixFilePermission> DIRECTORY_MODE = PosixFilePermissions.fromString("rwxr-xr-x");

    public Cgroup {
        directories = Map.copyOf(directories);
    }

    public static Cgroup fromText(Map<String, String> directories) {
        return new Cgroup(directories.entrySet().stream()
                .collect(Collectors.toMap(
                        entry -> Controller.valueOf(entry.getKey().toUpperCase(Locale.ROOT)),
                        entry -> Path.of(entry.getValue()))));
    }

    public Map<String, String> toText() {
        return directories.entrySet().stream()
                .collect(Collectors.toMap(
                        entry -> entry.getKey().label(),
                        entry -> entry.getValue().toString()));
    }

    public boolean has(Controller controller) {
        return directories.containsKey(controller);
    }

    public boolean isV2() {
        return has(Controller.CPU) && directory(Controller.CPU).equals(directories.get(Controller.UNIFIED));
    }

    public BackendKind backendKind() {
        return isV2() ? BackendKind.CGROUP_V2 : BackendKind.CGROUP_V1;
    }

    public Path directory(Controller controller) {
        return requireNonNull(directories.get(controller), controller.label());
    }

    public Path file(Controller controller, String name) {
        return directory(controller).resolve(name);
    }

    /** The file, if this kernel has it here. */
    public Optional<Path> optionalFile(Controller controller, String name) {
        return Optional.ofNullable(directories.get(controller))
                .map(directory -> directory.resolve(name))
                .filter(Files::exists);
    }

    public List<Path> distinctDirectories() {
        return directories.values().stream().distinct().sorted().toList();
    }

    public Cgroup resolve(String relativePath) {
        Map<Controller, Path> below = new EnumMap<>(Controller.class);
        directories.forEach(
                (controller, directory) -> below.put(controller, PathBytes.resolve(directory, relativePath)));
        return new Cgroup(below);
    }

    public Cgroup select(Predicate<Controller> wanted) {
        Map<Controller, Path> selected = new HashMap<>(directories);
        selected.keySet().removeIf(wanted.negate());
        return new Cgroup(selected);
    }

    /** In every hierarchy. */
    public boolean exists() {
        return directories.values().stream().allMatch(Files::isDirectory);
    }

    public void makeDirectories() {
        for (Path directory : distinctDirectories()) {
            try {
                makeDirectory(directory);
            } catch (IOException e) {
                throw Failure.failed("cannot make a cgroup: " + Failure.describe(e));
            }
        }
    }

    /**
     * The umask has no say, since a workload of any user reads its own limits. A directory that exists keeps its mode.
     */
    private static void makeDirectory(Path directory) throws IOException {
        if (!Files.isDirectory(directory)) {
            makeDirectory(requireNonNull(directory.getParent()));
            Files.createDirectories(directory, PosixFilePermissions.asFileAttribute(DIRECTORY_MODE));
            Files.setPosixFilePermissions(directory, DIRECTORY_MODE);
        }
    }

    /** Moves a process here, with all its threads. */
    public void attach(int pid) {
        distinctDirectories().forEach(directory -> attach(directory, pid));
    }

    public static void attach(Path directory, int pid) {
        KernelFiles.write(directory.resolve("cgroup.procs"), pid);
    }

    /** The processes in one directory. Those of another pid namespace show as 0, and are left out. */
    public static List<Integer> pidsIn(Path directory) {
        return KernelFiles.readWords(directory.resolve("cgroup.procs")).stream()
                .map(Integer::valueOf)
                .filter(pid -> pid > 0)
                .toList();
    }

    /** The processes here and below, in any hierarchy: a move that was cut short leaves one in only some. */
    public Set<Integer> pids() {
        return distinctDirectories().stream()
                .flatMap(directory -> KernelFiles.walk(directory).stream())
                .flatMap(directory -> pidsIn(directory).stream())
                .collect(Collectors.toSet());
    }

    public List<ProcessId> processes() {
        return pids().stream()
                .sorted()
                .flatMap(pid -> ProcessStat.ofLiving(pid).stream())
                .map(ProcessStat::id)
                .toList();
    }

    public boolean isPopulated() {
        return KernelFiles.walk(directory(Controller.CPU)).stream()
                .anyMatch(directory -> !pidsIn(directory).isEmpty());
    }

    /** Removes it and all below it. A task that is still exiting keeps a cgroup busy for a moment. */
    public void remove() {
        for (Path root : distinctDirectories()) {
            if (!Polling.until(REMOVAL_WAIT, () -> tryToRemove(root))) {
                throw Failure.failed("cannot remove " + root + "; processes in it: " + pids());
            }
        }
    }

    private static boolean tryToRemove(Path root) {
        List<Path> tree = KernelFiles.walk(root);
        Collections.reverse(tree);
        return tree.stream().allMatch(Cgroup::tryToRemoveLeaf);
    }

    private static boolean tryToRemoveLeaf(Path directory) {
        try {
            Files.deleteIfExists(directory);
            return true;
        } catch (IOException busy) {
            return !Files.exists(directory);
        }
    }

    /** The directory and those above it, as far as its mount shows them. */
    public static List<Path> lineage(Path directory) {
        return Stream.iterate(directory, at -> at != null && Files.exists(at.resolve("cgroup.procs")), Path::getParent)
                .toList();
    }

    /** The directory that is {@code levels} above, or the top of the mount if that comes first. */
    public static Path above(Path directory, int levels) {
        List<Path> lineage = lineage(directory);
        return lineage.isEmpty() ? directory : lineage.get(Math.min(levels, lineage.size() - 1));
    }
}
