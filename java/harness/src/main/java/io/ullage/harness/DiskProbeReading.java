package io.ullage.harness;

import io.ullage.core.lending.DiskLatencies;
import io.ullage.linux.bpf.DiskProbe;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.disk.Disks;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/**
 * {@code DiskProbeReading BATCH-CGROUP COMMAND...} prints how many requests to the working directory's disk ended
 * during the command: alone, and beside batch. It is for the test node, where JUnit does not run.
 */
public final class DiskProbeReading {
    private DiskProbeReading() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        Disk disk = Disks.OF_THIS_MACHINE.behind(Path.of(".")).get(0);
        try (var probe = DiskProbe.attach()) {
            probe.setBatch(List.of(CgroupMounts.read().root().resolve(args[0])));
            DiskLatencies.Split before = probe.totals(disk);
            new ProcessBuilder(Arrays.copyOfRange(args, 1, args.length))
                    .inheritIO()
                    .start()
                    .waitFor();
            DiskLatencies.Split ended = probe.totals(disk).minus(before);
            System.out.printf(
                    "%.0f %.0f%n", ended.alone().count(), ended.besideBatch().count());
        }
    }
}
