package io.ullage.linux.systemd;

import io.ullage.core.workload.WorkloadNames;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.file.Path;
import java.time.Instant;

/** Has a unit that is about to be stopped end as failed, and says why in its own journal. */
public final class UnitFailure {
    private static final String JOURNAL = "/run/systemd/journal/socket";
    private static final int WARNING = 4;

    private UnitFailure() {}

    public static void record(String unit, Path cgroup, String reason) {
        String entry = "MESSAGE=" + WorkloadNames.harmless("Ullage evicts " + unit + ": " + reason)
                + "\nPRIORITY=" + WARNING
                + "\nSYSLOG_IDENTIFIER=ullage\nOBJECT_SYSTEMD_UNIT=" + WorkloadNames.harmless(unit) + "\n";
        UnixDatagrams.send(JOURNAL, entry);
        // A unit that stops cleanly counts as a success, and its OnSuccess= fires. The only way for another program to
        // say otherwise is this counter of systemd-oomd's. It must be higher than in any earlier run of the unit.
        KernelFiles.setAttribute(
                cgroup, "oomd_ooms", Long.toString(Instant.now().getEpochSecond()));
    }
}
