package io.ullage.linux.host;

import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.WorkloadNames;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.backend.cgroup.CgroupConfinement;
import io.ullage.linux.backend.kubelet.KubeletBackend;
import io.ullage.linux.backend.process.ProcessConfinement;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.systemd.Systemd;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Chooses where batch is confined, from {@code --cgroup-root} and what the machine allows. */
public final class BackendFactory {
    public static final String DEFAULT_ROOT = "ullage";
    private static final String SELF = "self";

    /** @param whyNoCgroups why the process back end had to be taken, if it had */
    public record Choice(
            JournalEntry.CgroupLocation location, @Nullable String whyNoCgroups) {}

    private BackendFactory() {}

    public static void requireValid(String cgroupRoot) {
        boolean isPath = cgroupRoot.startsWith("/") || cgroupRoot.startsWith(SELF + "/");
        if (isPath ? List.of(cgroupRoot.split("/", -1)).contains("..") : !cgroupRoot.matches("[a-z][a-z0-9-]{0,39}")) {
            throw Failure.badInput(
                    "--cgroup-root '" + cgroupRoot
                            + "' will not do; give a name of small letters, digits and dashes, an absolute path without '..', or self");
        }
    }

    /** On v2, {@code self} moves this process. */
    public static Choice choose(String cgroupRoot, Settings.BackendChoice wanted, @Nullable Boolean viaSystemd) {
        if (wanted == Settings.BackendChoice.PROCESS) {
            return new Choice(processLocation(cgroupRoot), null);
        }
        try {
            return new Choice(cgroupLocation(cgroupRoot, viaSystemd), null);
        } catch (Failure e) {
            if (wanted == Settings.BackendChoice.CGROUP || e.kind() != Failure.Kind.MACHINE_LACKS) {
                throw e;
            }
            return new Choice(processLocation(cgroupRoot), e.getMessage());
        }
    }

    /** The kubelet's tree is looked for at the root, unless a path or {@code self} says where. */
    public static JournalEntry.CgroupLocation kubeletLocation(String cgroupRoot, String kubeletDir, boolean writes) {
        boolean isName = !cgroupRoot.equals(SELF) && !cgroupRoot.contains("/");
        Cgroup parentCgroup = CgroupMounts.cgroupAt(isName ? "/" : cgroupRoot + "/");
        if (!parentCgroup.has(Controller.CPU)
                || !parentCgroup.has(Controller.MEMORY)
                || (writes && !isWritable(parentCgroup))) {
            throw Failure.machineLacks("the node's cgroups cannot be " + (writes ? "written" : "read")
                    + "; run as root, with /sys/fs/cgroup mounted from the host");
        }
        return new JournalEntry.CgroupLocation(
                parentCgroup.backendKind(),
                cgroupRoot,
                "kubepods",
                isName && Systemd.isRunning(),
                parentCgroup.toText(),
                kubeletDir);
    }

    public static Backend open(JournalEntry.CgroupLocation location, boolean useIdle) {
        if (location.kubeletDir() != null) {
            return new KubeletBackend(
                            location,
                            useIdle,
                            true,
                            error -> System.err.println("ullage: " + WorkloadNames.harmless(Failure.describe(error))))
                    .parts();
        }
        return location.backend() == BackendKind.PROCESS
                ? ProcessConfinement.open()
                : CgroupConfinement.open(location, useIdle);
    }

    public static JournalEntry.CgroupLocation processLocation(String cgroupRoot) {
        return new JournalEntry.CgroupLocation(BackendKind.PROCESS, cgroupRoot, DEFAULT_ROOT, false, Map.of());
    }

    private static JournalEntry.CgroupLocation cgroupLocation(String cgroupRoot, @Nullable Boolean viaSystemd) {
        CgroupMounts mounts = CgroupMounts.read();
        boolean isName = !cgroupRoot.equals(SELF) && !cgroupRoot.contains("/");
        boolean systemdCan = isName && Systemd.isRunning();
        if (Objects.equals(viaSystemd, true) && !systemdCan) {
            throw Failure.badInput(
                    "cgroupDriver is systemd, which needs a running systemd and a plain name for --cgroup-root; remove the setting to let Ullage choose");
        }
        Cgroup parentCgroup;
        if (isName) {
            parentCgroup = mounts.root();
        } else if (cgroupRoot.equals(SELF)) {
            parentCgroup = ownSubtree(mounts);
        } else {
            parentCgroup = CgroupMounts.cgroupAt(cgroupRoot);
            parentCgroup.distinctDirectories().stream()
                    .filter(directory -> !Files.isDirectory(directory))
                    .findFirst()
                    .ifPresent(missing -> {
                        throw Failure.badInput(
                                "the cgroup " + missing + " does not exist; make it, or change --cgroup-root");
                    });
        }
        problemIn(parentCgroup).ifPresent(problem -> {
            throw Failure.machineLacks(problem);
        });
        return new JournalEntry.CgroupLocation(
                parentCgroup.backendKind(),
                cgroupRoot,
                isName ? cgroupRoot : DEFAULT_ROOT,
                Objects.requireNonNullElse(viaSystemd, systemdCan),
                parentCgroup.toText());
    }

    /** The cgroup below which this process may make its own. On v2 that has to be one with no process in it. */
    private static Cgroup ownSubtree(CgroupMounts mounts) {
        Cgroup own = mounts.of(Procfs.ownPid());
        if (!own.isV2()) {
            return own;
        }
        if (Systemd.isRunning()) {
            try {
                own = Systemd.enterDelegatedScope();
            } catch (Failure e) {
                throw new Failure(Failure.Kind.MACHINE_LACKS, Failure.describe(e), e);
            }
        }
        if (isWritable(own) && holdsProcesses(own) && own.pids().equals(Set.of(Procfs.ownPid()))) {
            Cgroup leaf = own.resolve("agent");
            leaf.makeDirectories();
            leaf.attach(Procfs.ownPid());
        }
        return own;
    }

    /** Why Ullage's trees cannot stand in this cgroup, if they cannot. Changes nothing. */
    public static Optional<String> problemIn(Cgroup parentCgroup) {
        List<String> present = parentCgroup.isV2()
                ? V2Files.available(parentCgroup)
                : parentCgroup.directories().keySet().stream()
                        .map(Controller::label)
                        .toList();
        for (String needed : parentCgroup.isV2() ? List.of("cpu", "memory") : List.of("cpu", "cpuacct", "memory")) {
            if (!present.contains(needed)) {
                return Optional.of("the " + needed + " cgroup controller is not available; mount or delegate it");
            }
        }
        if (!isWritable(parentCgroup)) {
            return Optional.of(
                    Procfs.isRoot()
                            ? "cgroupfs is read-only; mount it writable"
                            : "cgroups can be written only by root; run as root");
        }
        if (parentCgroup.isV2() && holdsProcesses(parentCgroup)) {
            return Optional.of(parentCgroup.directory(Controller.UNIFIED)
                    + " holds other processes, so it cannot hand down controllers; give --cgroup-root an empty cgroup");
        }
        return Optional.empty();
    }

    private static boolean isWritable(Cgroup cgroup) {
        return cgroup.distinctDirectories().stream().allMatch(Files::isWritable);
    }

    /** The true root, which has no {@code cgroup.type}, is exempt from the rule. */
    private static boolean holdsProcesses(Cgroup cgroup) {
        return cgroup.optionalFile(Controller.UNIFIED, "cgroup.type").isPresent()
                && !Cgroup.pidsIn(cgroup.directory(Controller.UNIFIED)).isEmpty();
    }
}
