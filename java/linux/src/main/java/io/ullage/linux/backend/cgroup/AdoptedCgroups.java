package io.ullage.linux.backend.cgroup;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.linux.backend.WorkloadRecovery;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.CgroupManager;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.PathBytes;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The cgroups that other managers have made in batch's tree. Ullage keeps their limits, and never removes one. */
final class AdoptedCgroups {
    static final String NAMESPACE = "adopted";

    private static final int MAX_NAME = 200;

    private final CgroupManager cgroups;
    private final CgroupHierarchy trees;
    private final Cgroup batch;

    /** Of the jobs that are right below the tree. */
    private final Set<String> ownUids = new HashSet<>();

    AdoptedCgroups(CgroupManager cgroups, CgroupHierarchy trees) {
        this.cgroups = cgroups;
        this.trees = trees;
        batch = cgroups.locate(trees.batch());
    }

    void noteOwn(Allocation allocation) {
        if (allocation.isBatch() && allocation.pod().origin().member().isEmpty()) {
            ownUids.add(allocation.uid());
        }
    }

    void forgetOwn(Allocation allocation) {
        ownUids.remove(allocation.uid());
    }

    Cgroup locate(String path) {
        return batch.resolve(path);
    }

    /** Their paths below the tree, whether anything runs there or not. */
    List<String> paths() {
        Path top = batch.directory(Controller.CPU);
        if (KernelFiles.countSubdirectories(top) == ownUids.size()) {
            return List.of();
        }
        return KernelFiles.entries(top).stream()
                .filter(entry -> CgroupHierarchy.memberOf(String.valueOf(entry.getFileName()))
                        .isEmpty())
                .filter(entry -> cgroups.driver()
                        .nameOf(trees.batch(), String.valueOf(entry.getFileName()))
                        .flatMap(trees::podUid)
                        .filter(uid -> ownUids.contains(uid) || WorkloadRecovery.isOurs(entry))
                        .isEmpty())
                .filter(Files::isDirectory)
                .flatMap(AdoptedCgroups::unitsIn)
                .map(directory -> PathBytes.relative(top, directory))
                .toList();
    }

    /** A slice only holds other units. */
    private static Stream<Path> unitsIn(Path directory) {
        return directory.toString().endsWith(".slice")
                ? KernelFiles.subdirectories(directory).stream().flatMap(AdoptedCgroups::unitsIn)
                : Stream.of(directory);
    }

    /** A workload for each that has a process and is not among those known. */
    List<Allocation> arrivals(Supplier<Collection<Allocation>> workloads) {
        List<String> paths = paths();

        if (paths.isEmpty()) {
            return List.of();
        }
        Collection<Allocation> known = workloads.get();
        Set<String> uids = known.stream().map(Allocation::uid).collect(Collectors.toSet());
        Set<String> names =
                known.stream().map(each -> each.pod().fullName()).collect(Collectors.toCollection(HashSet::new));
        List<Allocation> arrivals = new ArrayList<>();
        for (String path : paths) {
            String uid = UUID.nameUUIDFromBytes(path.getBytes(UTF_8)).toString();
            if (!uids.contains(uid) && locate(path).isPopulated()) {
                String name = nameOf(path);
                arrivals.add(new Allocation(
                        new Pod(
                                        uid,
                                        NAMESPACE,
                                        names.add(NAMESPACE + "/" + name) ? name : name + "-" + uid.substring(0, 8),
                                        Level.RECLAIMED,
                                        0,
                                        Pod.DEFAULT_GRACE,
                                        PodResources.of(Container.of(
                                                "main", Container.Role.APP, Resources.NONE, Resources.NONE)))
                                .from(Origin.adopted(path)),
                        Grant.NONE,
                        null));
            }
        }
        return arrivals;
    }

    /** Takes every limit off the tree, which has to stay for them. */
    void setFree() {
        cgroups.driver().forgetBatchLimits(trees.batch());
        cgroups.files().setUsualPriority(batch);
        cgroups.files().setWeight(batch, 1000);
        batch.optionalFile(Controller.PIDS, "pids.max").ifPresent(file -> KernelFiles.write(file, "max"));
        batch.optionalFile(Controller.MEMORY, "memory.max").ifPresent(file -> KernelFiles.write(file, "max"));
        batch.optionalFile(Controller.MEMORY, "memory.limit_in_bytes").ifPresent(file -> KernelFiles.write(file, -1));
        endSqueeze();
    }

    /** Takes off the tree what only a running agent would lift again. */
    void endSqueeze() {
        cgroups.driver().forgetBatchSqueeze(trees.batch());
        CgroupFiles files = cgroups.files();
        files.setQuota(batch, null);
        batch.optionalFile(Controller.MEMORY, "memory.high").ifPresent(file -> KernelFiles.write(file, "max"));
        // systemd may take the file away at any moment now.
        KernelError.unlessGone(() -> files.effectiveCpus(cgroups.locate(CgroupName.PARENT_CGROUP))
                .ifPresent(cpus -> files.setCpus(batch, cpus)));
        new BlockIo(batch).uncap();
    }

    private static String lastPart(String path) {
        return path.substring(path.lastIndexOf('/') + 1);
    }

    private static String nameOf(String path) {
        String name = lastPart(path).toLowerCase(Locale.ROOT).replaceAll("[^a-z0-9.]+", "-");
        name = name.substring(0, Math.min(MAX_NAME, name.length())).replaceAll("^[-.]+|[-.]+$", "");
        return name.isEmpty() ? "cgroup" : name;
    }
}
