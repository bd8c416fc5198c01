package io.ullage.linux.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.linux.backend.kubelet.PodCgroups;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.sampling.SampleFiles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Finds the protected units and containers that Ullage did not start: the cgroups in which something runs, outside its
 * own trees and the idle class. It asks neither systemd nor a container runtime.
 */
public final class ServiceFinder {
    private static final int MAX_DEPTH = 6;
    private static final int MAX_VISITS = 4096;
    private static final int MAX_PATH_BYTES = 300;
    /** What is below one of these is its own business. A user's sessions come and go, and count as one. */
    private static final Pattern WHOLE = Pattern.compile(".+\\.(service|scope)|user-\\d+\\.slice|lxc\\.payload\\..+");

    private final Cgroup top;
    private final CgroupFiles files;
    private final Predicate<String> isOwnTree;
    private final List<Path> hierarchies;

    ServiceFinder(Cgroup top, CgroupHierarchy trees) {
        this(
                top,
                Stream.of(trees.services(), trees.batch())
                        .flatMap(tree -> Stream.of(tree.path(), tree.slicePath()))
                        .toList()::contains);
    }

    private ServiceFinder(Cgroup top, Predicate<String> isOwnTree) {
        this.top = top;
        files = CgroupFiles.of(top);
        this.isOwnTree = isOwnTree;
        // Beside v1, systemd puts every unit on the v2 mount, and some runtimes put their containers only on v1.
        hierarchies =
                Stream.of(Controller.CPU, Controller.CPUACCT, Controller.MEMORY).allMatch(top::has)
                        ? Stream.of(Controller.UNIFIED, Controller.MEMORY)
                                .filter(top::has)
                                .map(top::directory)
                                .distinct()
                                .toList()
                        : List.of();
    }

    /** Looks beside the agent's trees, or where they would be. */
    public static ServiceFinder beside(JournalEntry.CgroupLocation location) {
        if (location.kubeletDir() != null) {
            return new ServiceFinder(
                    Cgroup.fromText(location.parentCgroup()),
                    path -> PodCgroups.isTree(path.substring(path.lastIndexOf('/') + 1)));
        }
        String root = location.cgroupRoot();
        return new ServiceFinder(
                location.backend() == BackendKind.PROCESS
                        ? CgroupMounts.cgroupAt(root.equals("self") || root.contains("/") ? root + "/" : "/")
                        : Cgroup.fromText(location.parentCgroup()),
                new CgroupHierarchy(location.treeName()));
    }

    /** Returns their paths below the parent cgroup. */
    public SortedSet<String> paths() {
        SortedSet<String> found = new TreeSet<>();
        for (Path hierarchy : hierarchies) {
            Deque<Path> pending = new ArrayDeque<>(KernelFiles.subdirectories(hierarchy));
            for (int visits = 0; visits < MAX_VISITS && !pending.isEmpty(); visits++) {
                Path directory = pending.removeFirst();
                Path below = hierarchy.relativize(directory);
                if (found.contains(below.toString()) || !mayHoldServices(directory, below.toString())) {
                    continue;
                }
                if (below.getNameCount() < MAX_DEPTH && onlyHoldsOthers(directory)) {
                    pending.addAll(KernelFiles.subdirectories(directory));
                } else if (hasEvents(directory)
                        || KernelFiles.walk(directory).stream().anyMatch(ServiceFinder::holdsProcesses)) {
                    found.add(below.toString());
                }
            }
        }
        return found;
    }

    /** A cgroup in the idle class has asked to wait. */
    private boolean mayHoldServices(Path directory, String path) {
        return !isOwnTree.test(path)
                && path.getBytes(UTF_8).length <= MAX_PATH_BYTES
                && !KernelFiles.readAfter(directory.resolve("cgroup.events"), "populated")
                        .contains("0")
                && !KernelFiles.readWords(
                                top.directory(Controller.CPU).resolve(path).resolve("cpu.idle"))
                        .contains("1");
    }

    /** On v2, that file has already said that something runs there. */
    private static boolean hasEvents(Path directory) {
        return Files.exists(directory.resolve("cgroup.events"));
    }

    private static boolean onlyHoldsOthers(Path directory) {
        return !WHOLE.matcher(String.valueOf(directory.getFileName())).matches()
                && KernelFiles.countSubdirectories(directory) > 0
                && !holdsProcesses(directory);
    }

    private static boolean holdsProcesses(Path directory) {
        return !KernelFiles.readWords(directory.resolve("cgroup.procs")).isEmpty();
    }

    public Cgroup locate(String path) {
        return top.resolve(path);
    }

    /** Returns those of its files that exist. Beside v1, a unit need not be in every hierarchy. */
    public SampleFiles sourcesOf(String path) {
        Cgroup cgroup = locate(path);
        List<Path> found = new ArrayList<>(files.sampleFiles(cgroup));
        found.removeIf(file -> !Files.exists(file));
        if (!cgroup.isV2()
                && cgroup.optionalFile(Controller.CPUACCT, "cpuacct.usage").isEmpty()) {
            found.remove(cgroup.file(Controller.CPU, "cpu.stat"));
            cgroup.optionalFile(Controller.UNIFIED, "cpu.stat").ifPresent(found::add);
        }
        return SampleFiles.row(List.copyOf(found));
    }

    /** Returns the CPU time that it has used so far, or 0 without a v2 mount. */
    public long usageUsec(String path) {
        return locate(path).optionalFile(Controller.UNIFIED, "cpu.stat").stream()
                .flatMap(file -> KernelFiles.readAfter(file, "usage_usec").stream())
                .findFirst()
                .flatMap(KernelFiles::number)
                .orElse(0L);
    }
}
