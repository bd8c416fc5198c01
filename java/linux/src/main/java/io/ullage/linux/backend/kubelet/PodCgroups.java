package io.ullage.linux.backend.kubelet;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.workload.QosClass;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds a pod's cgroup by its uid, in any class and under either driver. */
public record PodCgroups(Cgroup parentCgroup) {
    private static final CgroupHierarchy TREES = new CgroupHierarchy("kubepods");
    private static final Pattern CONTAINER_ID = Pattern.compile("\\p{XDigit}{64}");

    /** {@code systemd} or {@code cgroupfs}; empty until a kubelet has run. */
    public Optional<String> driver() {
        return top().map(path -> path.endsWith(".slice") ? "systemd" : "cgroupfs");
    }

    Optional<String> top() {
        return existing(Stream.of(TREES.services()));
    }

    /** The path below the parent cgroup. */
    Optional<String> find(String uid) {
        return existing(Arrays.stream(QosClass.values())
                .map(qosClass -> TREES.parentOf(qosClass).child("pod" + uid)));
    }

    private Optional<String> existing(Stream<CgroupName> names) {
        return names.flatMap(name -> Stream.of(name.slicePath(), name.path()))
                .filter(path ->
                        Files.isDirectory(parentCgroup.directory(Controller.CPU).resolve(path)))
                .findFirst();
    }

    /** The cgroups of a pod's containers and its sandbox, each with the id in its name. */
    static Map<Cgroup, String> containersOf(Cgroup pod) {
        Map<Cgroup, String> containers = new HashMap<>();
        for (String entry : KernelFiles.list(pod.directory(Controller.CPU))) {
            Matcher id = CONTAINER_ID.matcher(entry);
            if (id.find()) {
                containers.put(pod.resolve(entry), id.group());
            }
        }
        return containers;
    }

    static String unitOf(Cgroup cgroup) {
        return String.valueOf(cgroup.directory(Controller.CPU).getFileName());
    }
}
