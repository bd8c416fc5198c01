package io.ullage.harness;

import static io.ullage.harness.Await.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.cli.demo.LoadProcess;
import io.ullage.cli.demo.load.DiskLoad;
import io.ullage.core.lending.DiskLending;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.workload.Level;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.disk.Disk;
import io.ullage.linux.kernel.KernelFiles;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** A server as it is: other managers' cgroups, protected units, disks, and the off switch. */
@Timeout(180)
class ServersIT {
    private static final long BOUND_NS = TimeUnit.SECONDS.toNanos(60);

    @Test
    void adoptsSqueezesAndEndsAnotherManagersCgroupAndLeavesItAsItWas() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Process agent = box.serve();
            Cgroup unit = box.scratch().child("ullage-reclaimed/Nightly_Backup.service");
            Cgroup podman = box.scratch().child("ullage-reclaimed/podman");
            CgroupFiles.of(unit).setQuota(unit, 30_000L);
            LoadProcess job = box.load(unit);
            job.ask("compress", 1, BOUND_NS);
            eventually(() -> assertThat(box.names()).containsExactly("nightly-backup.service"));

            LoadProcess other = box.load(podman);
            box.ullage("pause");
            eventually(() ->
                    assertThat(ScratchCgroup.quotaMillicoresOf(other.pid())).isEqualTo(50));
            assertThat(ScratchCgroup.quotaMillicoresOf(job.pid())).isEqualTo(300);
            box.ullage("resume");
            other.close();
            eventually(() -> assertThat(box.names()).containsExactly("nightly-backup.service"));
            assertThat(box.ullage("explain", "nightly-backup.service").out())
                    .contains("adopted from the cgroup Nightly_Backup.service");

            agent.destroyForcibly().waitFor();
            agent = box.serve();
            assertThat(box.names()).containsExactly("nightly-backup.service");
            assertThat(box.ullage("delete", "nightly-backup.service").status()).isZero();
            assertThat(job.isAlive()).isFalse();
            LoadProcess next = box.load(podman);
            eventually(() -> assertThat(box.names()).containsExactly("podman"));
            assertThat(box.events()).noneMatch(event -> event.startsWith("failed"));

            agent.destroy();
            agent.waitFor();
            assertThat(box.ullage("restore").status()).isOne();
            assertThat(box.ullage("restore", "--release").err()).contains("stays, with no limits");
            assertThat(podman.pids()).containsExactly(next.pid());
            assertThat(unit.file(Controller.CPU, "cpu.cfs_quota_us")).content().isEqualTo("30000\n");
            assertThat(box.scratch().readBatch(Controller.CPU, "cpu.idle")).isEqualTo("0");
            assertThat(Long.parseLong(box.scratch().readBatch(Controller.MEMORY, "memory.limit_in_bytes")))
                    .isGreaterThan(1L << 60);
        }
    }

    @Test
    void aFloorIsNeverLentAndIsNotCountedTwice() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            box.configure("protect: {db: {memory: 256Mi}}");
            box.scratch().child("system.slice");
            LoadProcess db = box.load(box.scratch().child("system.slice/db.service"));
            box.serve();
            LoadProcess batch = box.workload("batch", Level.RECLAIMED);
            batch.ask("hold", 120 * Amounts.MIB);
            db.ask("hold", 200 * Amounts.MIB);
            eventually(() -> assertThat(
                            Long.parseLong(box.scratch().readBatch(Controller.MEMORY, "memory.limit_in_bytes")))
                    .isBetween(215 * Amounts.MIB, 256 * Amounts.MIB));
            assertThat(batch.ask("rest")).isEqualTo("done");
        }
    }

    @Test
    void aPauseHoldsBatchAtItsFloorAndOutlastsARestart() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            int port = Sandbox.freePort();
            Process agent = box.serve();
            int job = box.workload("batch", Level.RECLAIMED).pid();
            assertThat(box.ullage("pause", "-o", "json").json().get("paused").asBoolean())
                    .isTrue();
            agent.destroy();
            agent.waitFor();
            assertThat(ScratchCgroup.quotaMillicoresOf(job)).isEqualTo(50);

            box.serve("--metrics", "127.0.0.1:" + port);
            assertThat(box.ullage("run", "--qos", "reclaimed", "true").err()).contains("refused (Paused)");
            assertThat(box.ullage("run", "true").status()).isZero();
            assertThat(box.ullage("top").out()).contains("50m of", "(paused)");
            assertThat(Sandbox.fetch(port, "/metrics")).contains("ullage_paused 1.0");

            Process waiting = box.startUllage("run", "--qos", "reclaimed", "--wait", "1m", "true");
            box.ullage("resume");
            assertThat(waiting.waitFor()).isZero();
            eventually(() -> assertThat(ScratchCgroup.quotaMillicoresOf(job)).isEqualTo(Long.MAX_VALUE));
        }
    }

    @Test
    void capsADiskWhileAServiceStallsOnItAndNeverLiftsTheFixedCap() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Assume.throttleableDisk(box);
            box.configure("disk: {stallPercent: 2, caps: {" + box.directory + ": {bytesPerSecond: 64Mi}}}");
            box.serve();
            box.finish("dd", "if=/dev/urandom", "of=data", "bs=1M", "count=32", "conv=fsync");
            LoadProcess batch = box.load(List.of(), DiskLoad.class);
            LoadProcess service = box.load(List.of(), DiskLoad.class);
            box.scratch().child("service").attach(service.pid());
            box.admit("batch", Level.RECLAIMED, batch.pid());
            Stream.of(batch, service).forEach(load -> load.ask("open", box.directory.resolve("data")));
            Supplier<String> cap = () -> box.scratch().readBatch(Controller.BLKIO, "blkio.throttle.read_bps_device");
            batch.ask("stream", 2, BOUND_NS);
            eventually(() -> assertThat(cap.get()).endsWith(" " + 64 * Amounts.MIB));

            service.ask("stream", 2, BOUND_NS);
            eventually(() -> assertThat(cap.get()).endsWith(" " + DiskLending.FLOOR.bytes()));
            service.ask("rest");
            eventually(() -> assertThat(cap.get()).endsWith(" " + 64 * Amounts.MIB));
            assertThat(box.events()).anyMatch(event -> event.contains("cgroup service waited for I/O"));
            assertThat(box.ullage("doctor").out())
                    .contains("never above 64Mi a second", "v1 cannot attribute buffered writes");
        }
    }

    @Test
    void capsNoDiskForTheAgentsOwnSyncsButDoesForAServiceInItsCgroup() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Assume.throttleableDisk(box);
            box.configure("disk: {stallPercent: 2}");
            box.finish("dd", "if=/dev/urandom", "of=data", "bs=1M", "count=32", "conv=fsync");
            Cgroup session = box.scratch().child("session");
            session.attach((int) box.serve().pid());
            LoadProcess batch = box.load(List.of(), DiskLoad.class);
            LoadProcess service = box.load(List.of(), DiskLoad.class);
            box.admit("batch", Level.RECLAIMED, batch.pid());
            Stream.of(batch, service).forEach(load -> load.ask("open", box.directory.resolve("data")));
            session.attach(service.pid());

            batch.ask("stream", 8, BOUND_NS);
            box.admitIdlePods(100);
            assertThat(box.events()).noneMatch(event -> event.contains("waited for I/O"));

            service.ask("stream", 2, BOUND_NS);
            eventually(() -> assertThat(box.events()).anyMatch(event -> event.contains("session waited for I/O")));
        }
    }

    @Test
    void capsTheDisksOfAdoptedCgroupsButForThoseWithACapOfTheirOwn() throws Exception {
        try (var box = Assume.sandbox("cgroup")) {
            Disk disk = Assume.throttleableDisk(box);
            box.configure("disk: {caps: {" + box.directory + ": {bytesPerSecond: 64Mi}}}");
            Process agent = box.serve();
            List<Cgroup> units = Stream.of("one", "two", "capped")
                    .map(name -> box.scratch().child("ullage-reclaimed/" + name))
                    .toList();
            new BlockIo(units.get(2)).cap(disk, new DiskRate(Amounts.MIB, Long.MAX_VALUE));
            for (Cgroup unit : units) {
                box.load(unit);
            }
            Supplier<List<String>> caps = () -> units.stream()
                    .map(unit -> String.join(
                            " ", KernelFiles.readLines(unit.file(Controller.BLKIO, "blkio.throttle.read_bps_device"))))
                    .toList();
            String half = disk.number() + " " + 32 * Amounts.MIB;
            String own = disk.number() + " " + Amounts.MIB;
            eventually(() -> assertThat(caps.get()).containsExactly(half, half, own));

            agent.destroyForcibly();
            eventually(() -> assertThat(caps.get()).containsExactly("", "", own));
        }
    }
}
