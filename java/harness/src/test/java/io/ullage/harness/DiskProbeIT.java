package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.ullage.cli.demo.LoadProcess;
import io.ullage.cli.demo.load.DiskLoad;
import io.ullage.core.lending.DiskLatencies;
import io.ullage.linux.bpf.DiskProbe;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.disk.Disks;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Whatever else uses the disk counts as protected work, so each count is bounded from below. */
class DiskProbeIT {
    private static final int READS = 1000;

    private static DiskLatencies.Split read(Sandbox box, DiskProbe probe, Disk disk) throws IOException {
        DiskLatencies.Split before = probe.totals(disk);
        box.finish("dd", "if=data", "of=/dev/null", "iflag=direct", "bs=4K", "count=" + READS);
        return probe.totals(disk).minus(before);
    }

    @Test
    void tellsTheRequestsThatMetBatchFromThoseThatDidNot() throws Exception {
        try (var probe = Assume.diskProbe();
                var box = Assume.sandbox("cgroup")) {
            List<Disk> disks = Disks.OF_THIS_MACHINE.behind(box.directory);
            assumeTrue(disks.size() == 1 && Disks.OF_THIS_MACHINE.timesRequests(disks.get(0)), "needs one plain disk");
            box.finish("dd", "if=/dev/urandom", "of=data", "bs=1M", "count=32", "conv=fsync");
            probe.setBatch(List.of(box.scratch().child("batch")));
            LoadProcess job = box.load(List.of(), DiskLoad.class);
            box.scratch().child("batch/job").attach(job.pid());
            job.ask("open", box.directory.resolve("data"));

            long startNs = System.nanoTime();
            DiskLatencies.Split quiet = read(box, probe, disks.get(0));
            long meanUsec = (System.nanoTime() - startNs) / 1000 / READS;
            assertThat(quiet.alone().count()).isGreaterThanOrEqualTo(READS);
            assertThat(quiet.besideBatch().count()).isZero();
            assertThat(quiet.alone().quantileUsec(0.01)).isBetween(1L, meanUsec);

            job.ask("stream", 8, TimeUnit.MINUTES.toNanos(1));
            assertThat(read(box, probe, disks.get(0)).besideBatch().count()).isGreaterThan(READS / 10.0);

            probe.setBatch(List.of());
            Await.eventually(() ->
                    assertThat(read(box, probe, disks.get(0)).alone().count()).isGreaterThanOrEqualTo(READS));
        }
    }
}
