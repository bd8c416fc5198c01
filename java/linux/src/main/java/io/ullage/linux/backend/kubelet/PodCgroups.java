package io.ullage.linux.backend.kubelet;

import static java.util.Objects.requireNonNull;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.PathBytes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds a pod's cgroup by its uid: in any class, under either driver, and below any {@code cgroupRoot}. Thread-safe.
 */
public final class PodCgroups {
    private static final Pattern TREE = Pattern.compile("kubepods|(.+-)?kubepods\\.slice");
    private static final Pattern CONTAINER_ID = Pattern.compile("\\p{XDigit}{64}");

    /** A kubelet inside one of these runs a node of its own, as kind's do. */
    private static final Pattern FOREIGN = Pattern.compile(".+\\.(service|scope)|.*\\p{XDigit}{64}.*");

    /** Under systemd, crun keeps a container's processes and limits in a cgroup of this name below its scope. */
    private static final String CRUN_LEAF = "container";

    private static final String CRIO_MONITOR = "crio-conmon-";
    private static final int MAX_DEPTH = 4;
    private static final long SEARCH_PERIOD_NS = TimeUnit.SECONDS.toNanos(30);

    private final Cgroup parentCgroup;
    private List<String> recentTrees = List.of();
    private long searchedNs;

    /** A tree that the kubelet has left behind under earlier settings has no pod that is asked for. */
    private volatile @Nullable String treeInUse;

    public PodCgroups(Cgroup parentCgroup) {
        this.parentCgroup = parentCgroup;
    }

    /** Whether a cgroup of this name holds all of a kubelet's pods. */
    public static boolean isTree(String directoryName) {
        return TREE.matcher(directoryName).matches();
    }

    /** {@code systemd} or {@code cgroupfs}; empty until a kubelet has run. */
    public Optional<String> driver() {
        return top().map(path -> isSlice(path) ? "systemd" : "cgroupfs");
    }

    private static boolean isSlice(String path) {
        return path.endsWith(".slice");
    }

    /** The path of the kubelet's tree, below the parent cgroup. */
    Optional<String> top() {
        return Optional.ofNullable(treeInUse).or(() -> trees().stream().findFirst());
    }

    private synchronized List<String> trees() {
        if (recentTrees.isEmpty() || System.nanoTime() - searchedNs > SEARCH_PERIOD_NS) {
            recentTrees = searchTrees();
            searchedNs = System.nanoTime();
        }
        return recentTrees;
    }

    private List<String> searchTrees() {
        Path root = parentCgroup.directory(Controller.CPU);
        List<String> found = new ArrayList<>();
        List<Path> level = List.of(root);
        for (int depth = 0; depth < MAX_DEPTH; depth++) {
            List<Path> next = new ArrayList<>();
            for (Path directory : level.stream()
                    .flatMap(above -> KernelFiles.subdirectories(above).stream())
                    .sorted()
                    .toList()) {
                String name = String.valueOf(directory.getFileName());
                if (isTree(name)) {
                    found.add(PathBytes.relative(root, directory));
                } else if (!FOREIGN.matcher(name).matches()) {
                    next.add(directory);
                }
            }
            level = next;
        }
        return found;
    }

    /** The path below the parent cgroup. */
    Optional<String> find(String uid) {
        for (String tree : trees()) {
            CgroupName top =
                    isSlice(tree) ? CgroupName.ofSlicePath(tree) : new CgroupName(List.of(tree.split("/", -1)));
            Optional<String> pod = Stream.of(top, top.child("burstable"), top.child("besteffort"))
                    .map(qosClass -> qosClass.child("pod" + uid))
                    .map(name -> isSlice(tree) ? name.slicePath() : name.path())
                    .filter(path -> Files.isDirectory(
                            parentCgroup.directory(Controller.CPU).resolve(path)))
                    .findFirst();
            if (pod.isPresent()) {
                treeInUse = tree;
                return pod;
            }
        }
        return Optional.empty();
    }

    /**
     * The cgroups of a pod's containers and its sandbox, each with the container's id, and parents first. CRI-O's
     * monitors are left out.
     */
    static Map<Cgroup, String> containersOf(Cgroup pod) {
        Map<Cgroup, String> containers = new LinkedHashMap<>();
        for (String entry : KernelFiles.list(pod.directory(Controller.CPU))) {
            Matcher id = CONTAINER_ID.matcher(entry);
            if (id.find() && !entry.startsWith(CRIO_MONITOR)) {
                containers.put(pod.resolve(entry), id.group());
                Cgroup leaf = pod.resolve(entry).resolve(CRUN_LEAF);
                if (Files.isDirectory(leaf.directory(Controller.CPU))) {
                    containers.put(leaf, id.group());
                }
            }
        }
        return containers;
    }

    /** CRI-O's monitors are left out, since they must outlive a container to report its end. */
    static List<ProcessId> processesOf(Cgroup pod) {
        Set<Integer> monitors = KernelFiles.list(pod.directory(Controller.CPU)).stream()
                .filter(entry -> entry.startsWith(CRIO_MONITOR))
                .flatMap(entry -> pod.resolve(entry).pids().stream())
                .collect(Collectors.toSet());
        return pod.processes().stream()
                .filter(process -> !monitors.contains(process.pid()))
                .toList();
    }

    /**
     * Whether the kubelet may still be writing the pod's first values. The directory comes before those, and any
     * container or process after them.
     */
    static boolean isBeingMade(Cgroup pod) {
        return CgroupFiles.hasDefaultWeight(pod) && containersOf(pod).isEmpty() && !pod.isPopulated();
    }

    static String unitOf(Cgroup cgroup) {
        Path directory = cgroup.directory(Controller.CPU);
        return String.valueOf(
                (directory.endsWith(CRUN_LEAF) ? requireNonNull(directory.getParent()) : directory).getFileName());
    }
}
