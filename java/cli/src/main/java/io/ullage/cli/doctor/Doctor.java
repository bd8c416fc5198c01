package io.ullage.cli.doctor;

import static io.ullage.cli.doctor.Finding.working;

import io.ullage.core.journal.BackendKind;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Settings;
import io.ullage.ffi.LibUllage;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.host.BackendFactory;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.KernelVersion;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.systemd.Systemd;
import io.ullage.linux.systemd.UnitCgroups;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import jnr.constants.platform.RLIMIT;
import jnr.posix.POSIXFactory;
import jnr.posix.RLimit;

/** Looks, without writing, at what an agent started by this user with its default options would find. */
public final class Doctor {
    static final String GET_CGROUPS = "see the finding on cgroups";
    private static final int DESCRIPTORS_PER_POD = 8;
    /** RLIMIT_NICE counts down from 20, so this allows nice 0. */
    private static final long MAY_RETURN_TO_NORMAL = 20;

    private final Settings settings;
    private final Path stateDir;
    private final Cgroup root = CgroupMounts.read().root();
    private final Optional<String> whyNoCgroups;
    private final boolean cgroups;
    private final PsiSupport psi;

    public Doctor(Settings settings, Path stateDir) {
        this.stateDir = stateDir;
        this.settings = settings;
        whyNoCgroups = settings.backend() == Settings.BackendChoice.PROCESS
                ? Optional.of("the configuration asks for per-process controls; remove 'backend: process'")
                : BackendFactory.problemIn(root);
        cgroups = whyNoCgroups.isEmpty();
        psi = PsiSupport.of(root, cgroups);
    }

    public BackendKind backend() {
        return cgroups ? root.backendKind() : BackendKind.PROCESS;
    }

    public List<Finding> findings() {
        return Stream.of(
                        cpuControls(),
                        otherControls(),
                        signals(),
                        new PodChecks(settings, root, cgroups, stateDir).findings(),
                        new DiskChecks(settings, root, cgroups, psi.coversCgroups()).findings(),
                        FreeSpaceChecks.of(settings.disk().free()),
                        floors(),
                        KubeletChecks.of(settings.kubernetes(), root),
                        machine())
                .flatMap(List::stream)
                .toList();
    }

    private List<Finding> cpuControls() {
        boolean autogroup = KernelFiles.readNumber(Procfs.ROOT.resolve("sys/kernel/sched_autogroup_enabled"))
                        .orElse(0L)
                == 1;
        String standIn = "the least weight and SCHED_IDLE stand in for cpu.idle";
        return List.of(
                working("cgroups", "batch is confined in a cgroup tree of its own")
                        .absentUnless(cgroups, "batch is confined process by process", whyNoCgroups.orElse("")),
                working("cpu-priority", "cpu.idle puts batch behind all other work")
                        .degradedUnless(
                                cgroups,
                                "SCHED_IDLE yields only to work in the same cgroup"
                                        + (autogroup ? " and, with autogroups on, the same session" : ""),
                                GET_CGROUPS)
                        .degradedUnless(
                                settings.guard().cpuIdle(), standIn, "remove guard.cpuIdle from the configuration")
                        .degradedUnless(hasCpuFile("cpu.idle"), standIn, "use Linux 5.15 or later"),
                working("cpuset", "whole cores can be taken back from batch")
                        .degradedUnless(cgroups, "affinity stands in, which a job can change", GET_CGROUPS)
                        .absentUnless(
                                root.isV2() ? V2Files.available(root).contains("cpuset") : root.has(Controller.CPUSET),
                                "batch is squeezed by quota alone",
                                "enable the cpuset controller"),
                working("cpu-quota", "batch can be squeezed below one CPU")
                        .absentUnless(
                                cgroups, "SIGSTOP stands in for a squeeze, and --cpu-limit does nothing", GET_CGROUPS)
                        .absentUnless(
                                hasCpuFile(root.isV2() ? "cpu.max" : "cpu.cfs_quota_us"),
                                "batch keeps one CPU unless it is frozen",
                                "use a kernel with CONFIG_CFS_BANDWIDTH"));
    }

    private List<Finding> otherControls() {
        return List.of(
                working("memory-cap", "batch stays under a cap, even while the agent is down")
                        .absentUnless(
                                cgroups,
                                "only the running agent takes memory back, by killing; --memory-limit does nothing",
                                GET_CGROUPS),
                working("freezer", "batch can be paused for up to guard.maxFreeze")
                        .degradedUnless(
                                cgroups, "SIGSTOP stands in, but not for a terminal's foreground job", GET_CGROUPS)
                        .absentUnless(
                                root.isV2() ? hasCpuFile("cgroup.freeze") : root.has(Controller.FREEZER),
                                "batch is never paused",
                                "mount the freezer controller, or use v2 on Linux 5.2 or later"),
                working("fast-kill", "a killed job's memory comes back at once, even on busy CPUs")
                        .degradedUnless(
                                Procfs.isRoot() || KernelVersion.isAtLeast(5, 15) || mayRaisePriority(),
                                "a killed job keeps its memory until it gets a CPU",
                                "run as root, or use Linux 5.15 or later"),
                working("release", "restore --release gives a job its CPU priority back")
                        .degradedUnless(
                                Procfs.isRoot() || mayRaisePriority(),
                                "a job that is set free keeps the lowest CPU priority",
                                "run as root, or raise RLIMIT_NICE to 20"),
                working("disk-priority", "batch is in the idle I/O class")
                        .absentUnless(
                                LibUllage.ioPriority(0) >= 0,
                                "batch competes for the disk as an equal",
                                "allow the ioprio_set system call")
                        .degradedUnless(
                                hasDiskThatHonoursPriority(),
                                "batch is in the idle I/O class, but no disk's scheduler honours it",
                                "choose bfq or mq-deadline in /sys/block/DISK/queue/scheduler"));
    }

    private List<Finding> floors() {
        return settings.guard().memoryFloors().entrySet().stream()
                .map(floor -> working("protect " + floor.getKey(), Amounts.bytes(floor.getValue()) + " is never lent")
                        .degradedUnless(
                                root.has(Controller.MEMORY)
                                        && UnitCgroups.directoryOf(floor.getKey(), root.directory(Controller.MEMORY))
                                                .isPresent(),
                                "it has no cgroup, so all of its floor is kept on top of whatever runs",
                                "name the unit that 'systemctl status PID' shows"))
                .toList();
    }

    private List<Finding> signals() {
        String onThreads = "the guard watches the busiest threads instead";

        String schedstat =
                KernelFiles.read(Procfs.ROOT.resolve("self/schedstat")).orElse("0 ");
        return List.of(
                working("psi", "the guard sees the stall of whole cgroups")
                        .absentUnless(psi.isOn(), onThreads, String.valueOf(psi.remedy()))
                        .degradedUnless(psi.coversCgroups(), onThreads, String.valueOf(psi.remedy())),
                !settings.disk().guard()
                        ? working("disk-guard", "not asked for")
                        : psi.unlessMissing(
                                working("disk-guard", "batch is capped on a disk where protected work stalls"),
                                "nothing shows that protected work waits for a disk, so only priorities and disk.caps hold batch back"),
                psi.unlessMissing(
                        working("workload-stall", "top, the advisor and eviction see each workload's stall"),
                        "nobody is evicted for memory stall, cold memory is not offloaded, and pools follow load alone"),
                working("schedstat", "the guard sees the stall of threads that have no cgroup of their own")
                        .absentUnless(
                                !schedstat.startsWith("0 "),
                                "such threads are protected by their CPU use alone",
                                "use a kernel with CONFIG_SCHED_INFO"),
                ProbeCheck.finding(cgroups));
    }

    private List<Finding> machine() {
        int needed = settings.maxPods() * DESCRIPTORS_PER_POD + 1024;
        boolean systemd = Systemd.isRunning() && cgroups;
        return List.of(
                working(
                                "systemd",
                                systemd
                                        ? "Ullage's slices come from systemd, and outlast a daemon-reload"
                                        : "not involved")
                        .absentUnless(
                                !systemd || Files.exists(Path.of("/run/dbus/system_bus_socket")),
                                "the agent cannot get its slices, and will not start",
                                "install and start dbus"),
                working("real-time", "Ullage's slices take no real-time budget from a service")
                        .degradedUnless(
                                !systemd
                                        || !root.has(Controller.CPU)
                                        || root.optionalFile(Controller.CPU, "cpu.rt_runtime_us")
                                                .isEmpty(),
                                "this kernel has CONFIG_RT_GROUP_SCHED, and a CPU weight on one slice has systemd move the others into cgroups with no real-time budget",
                                "if a service needs real-time scheduling, give it and its slice a cpu.rt_runtime_us, or set 'cgroupDriver: cgroupfs' and mask ullage_reclaimed.slice"),
                working("descriptors", "every sampled file can be held open")
                        .degradedUnless(
                                Procfs.descriptorLimit() >= needed,
                                "some files are reopened in each sweep, at several times the cost",
                                "raise the hard limit on open files to " + needed),
                working("libullage", "loaded, with " + LibUllage.instructions() + " set kernels"));
    }

    /**
     * The root of v2 has few of a controller's files, so its children are asked too. With none, the version decides.
     */
    private boolean hasCpuFile(String name) {
        if (!root.has(Controller.CPU)) {
            return false;
        }
        Path top = root.directory(Controller.CPU);
        List<Path> witnesses = Stream.concat(Stream.of(top), KernelFiles.subdirectories(top).stream())
                .filter(directory -> !root.isV2() || Files.exists(directory.resolve("cpu.weight")))
                .toList();
        return witnesses.isEmpty()
                ? KernelVersion.isAtLeast(5, 15)
                : witnesses.stream().anyMatch(directory -> Files.exists(directory.resolve(name)));
    }

    private static boolean hasDiskThatHonoursPriority() {
        Path disks = Path.of("/sys/block");
        return KernelFiles.list(disks).stream()
                .filter(disk -> Files.exists(disks.resolve(disk).resolve("device")))
                .flatMap(disk -> KernelFiles.readWords(disks.resolve(disk).resolve("queue/scheduler")).stream())
                .anyMatch(List.of("[bfq]", "[mq-deadline]")::contains);
    }

    private static boolean mayRaisePriority() {
        RLimit nice = POSIXFactory.getNativePOSIX().getrlimit(RLIMIT.RLIMIT_NICE.intValue());
        return Long.compareUnsigned(nice.rlimCur(), MAY_RETURN_TO_NORMAL) >= 0;
    }
}
