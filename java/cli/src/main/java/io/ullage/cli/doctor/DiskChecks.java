package io.ullage.cli.doctor;

import io.ullage.core.quantity.DiskRate;
import io.ullage.core.settings.Settings;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.disk.Disks;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What holds batch back on each disk. */
final class DiskChecks {
    private final Settings settings;
    private final Cgroup root;
    private final boolean cgroups;
    private final boolean seesStall;
    private final Disks disks = Disks.OF_THIS_MACHINE;

    DiskChecks(Settings settings, Cgroup root, boolean cgroups, boolean seesStall) {
        this.seesStall = seesStall;
        this.settings = settings;
        this.root = root;
        this.cgroups = cgroups;
    }

    List<Finding> findings() {
        List<Finding> findings = new ArrayList<>();
        Map<Disk, DiskRate> fixed = new HashMap<>();
        settings.disk().caps().forEach((path, cap) -> {
            Finding finding = Finding.working("disk-cap " + path, cap.describe())
                    .unless(
                            () -> disks.behind(Path.of(path)).forEach(disk -> fixed.merge(disk, cap, DiskRate::atMost)),
                            Finding.Status.ABSENT,
                            "its cap is not in force");
            if (finding.status() != Finding.Status.WORKING) {
                findings.add(finding);
            }
        });
        disks.all().forEach(disk -> findings.add(of(disk, fixed.get(disk))));
        return findings;
    }

    private Finding of(Disk disk, @Nullable DiskRate fixed) {
        String priority = priority(disk);
        String caps = (settings.disk().guard() && seesStall ? "; capped when protected work stalls" : "")
                + (fixed == null ? "" : "; never above " + fixed.describe());
        boolean canCap = root.isV2() ? V2Files.available(root).contains("io") : new BlockIo(root).canCap();
        return Finding.working("disk " + disk.name(), priority + caps)
                .degradedUnless(cgroups, priority + "; no cap", Doctor.GET_CGROUPS)
                .degradedUnless(
                        canCap,
                        priority + "; no cap",
                        "use a kernel with CONFIG_BLK_DEV_THROTTLING, and enable the I/O controller")
                .degradedUnless(
                        seesStall || !settings.disk().guard(),
                        priority + caps + "; not capped when protected work stalls",
                        "see the finding on disk-guard")
                .degradedUnless(
                        root.isV2(), priority + caps + "; v1 cannot attribute buffered writes", "boot with cgroup v2");
    }

    private String priority(Disk disk) {
        boolean weighs = cgroups
                && root.isV2()
                && KernelFiles.readAfter(root.file(Controller.UNIFIED, "io.cost.qos"), disk.number() + " ")
                        .contains("enable=1");
        if (weighs) {
            return "batch has the least io.weight";
        }
        return switch (disks.scheduler(disk)) {
            case "bfq" -> "batch is in BFQ's idle class" + (cgroups ? ", with its least weight" : "");
            case "mq-deadline" -> "batch is in the idle class of mq-deadline";
            default -> "the scheduler '" + disks.scheduler(disk) + "' knows no priority";
        };
    }
}
