package io.ullage.linux.cgroup;

import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.KernelFiles;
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

/** One cgroup: a folder in each hierarchy. On v2 they are all the same folder. */
public record Cgroup(Map<Controller, Path> folders) {
    private static final Duration REMOVAL_WAIT = Duration.ofSeconds(3);
    private static final Set<PosixFilePermission> FOLDER_MODE = PosixFilePermissions.fromString("rwxr-xr-x");

    public Cgroup {
        folders = Map.copyOf(folders);
    }

    public static Cgroup fromText(Map<String, String> folders) {
        return new Cgroup(folders.entrySet().stream()
                .collect(Collectors.toMap(
                        entry -> Controller.valueOf(entry.getKey().toUpperCase(Locale.ROOT)),
                        entry -> Path.of(entry.getValue()))));
    }

    public Map<String, String> toText() {
        return folders.entrySet().stream()
                .collect(Collectors.toMap(
                        entry -> entry.getKey().label(),
                        entry -> entry.getValue().toString()));
    }

    public boolean has(Controller controller) {
        return folders.containsKey(controller);
    }

    public boolean isV2() {
        return has(Controller.CPU) && folder(Controller.CPU).equals(folders.get(Controller.UNIFIED));
    }

    public BackendKind backendKind() {
        return isV2() ? BackendKind.CGROUP_V2 : BackendKind.CGROUP_V1;
    }

    public Path folder(Controller controller) {
        return requireNonNull(folders.get(controller), controller.label());
    }

    public Path file(Controller controller, String name) {
        return folder(controller).resolve(name);
    }

    /** The file, if this kernel has it here. */
    public Optional<Path> optionalFile(Controller controller, String name) {
        return Optional.ofNullable(folders.get(controller))
                .map(folder -> folder.resolve(name))
                .filter(Files::exists);
    }

    public List<Path> distinctFolders() {
        return folders.values().stream().distinct().sorted().toList();
    }

    public Cgroup resolve(String relativePath) {
        Map<Controller, Path> below = new EnumMap<>(Controller.class);
        folders.forEach((controller, folder) -> below.put(controller, folder.resolve(relativePath)));
        return new Cgroup(below);
    }

    public Cgroup select(Predicate<Controller> wanted) {
        Map<Controller, Path> selected = new HashMap<>(folders);
        selected.keySet().removeIf(wanted.negate());
        return new Cgroup(selected);
    }

    /** In every hierarchy. */
    public boolean exists() {
        return folders.values().stream().allMatch(Files::isDirectory);
    }

    public void makeFolders() {
        for (Path folder : distinctFolders()) {
            try {
                makeFolder(folder);
            } catch (IOException e) {
                throw Failure.failed("cannot make a cgroup: " + Failure.describe(e));
            }
        }
    }

    /** The umask has no say, since a workload of any user reads its own limits. A folder that exists keeps its mode. */
    private static void makeFolder(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            makeFolder(requireNonNull(folder.getParent()));
            Files.createDirectories(folder, PosixFilePermissions.asFileAttribute(FOLDER_MODE));
            Files.setPosixFilePermissions(folder, FOLDER_MODE);
        }
    }

    /** Moves a process here, with all its threads. */
    public void attach(int pid) {
        distinctFolders().forEach(folder -> attach(folder, pid));
    }

    public static void attach(Path folder, int pid) {
        KernelFiles.write(folder.resolve("cgroup.procs"), pid);
    }

    /** The processes in one folder. Those of another pid namespace show as 0, and are left out. */
    public static List<Integer> pidsIn(Path folder) {
        return KernelFiles.readWords(folder.resolve("cgroup.procs")).stream()
                .map(Integer::valueOf)
                .filter(pid -> pid > 0)
                .toList();
    }

    /** The processes here and below, in any hierarchy: a move that was cut short leaves one in only some. */
    public Set<Integer> pids() {
        return distinctFolders().stream()
                .flatMap(folder -> KernelFiles.walk(folder).stream())
                .flatMap(folder -> pidsIn(folder).stream())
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
        return KernelFiles.walk(folder(Controller.CPU)).stream()
                .anyMatch(folder -> !pidsIn(folder).isEmpty());
    }

    /** Removes it and all below it. A task that is still exiting keeps a cgroup busy for a moment. */
    public void remove() {
        for (Path root : distinctFolders()) {
            if (!Polling.until(REMOVAL_WAIT, () -> tryToRemove(root))) {
                throw Failure.failed("cannot remove " + root + "; processes in it: " + pids());
            }
        }
    }

    private static boolean tryToRemove(Path root) {
        List<Path> tree = KernelFiles.walk(root);
        Collections.reverse(tree);
        return tree.stream().allMatch(folder -> folder.toFile().delete() || !Files.exists(folder));
    }

    /** The folder and those above it, as far as its mount shows them. */
    public static List<Path> lineage(Path folder) {
        return Stream.iterate(folder, at -> at != null && Files.exists(at.resolve("cgroup.procs")), Path::getParent)
                .toList();
    }

    /** The folder that is {@code levels} above, or the top of the mount if that comes first. */
    public static Path above(Path folder, int levels) {
        List<Path> lineage = lineage(folder);
        return lineage.isEmpty() ? folder : lineage.get(Math.min(levels, lineage.size() - 1));
    }
}
