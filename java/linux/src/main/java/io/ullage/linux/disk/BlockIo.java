package io.ullage.linux.disk;

import io.ullage.core.quantity.DiskRate;
import io.ullage.core.quantity.IoBytes;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.undo.UndoScript;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The I/O controller's files of one cgroup, on v1 or v2. */
public record BlockIo(Cgroup cgroup) {
    private static final List<String> DIRECTIONS = List.of("read", "write");

    public boolean canCap() {
        return cgroup.optionalFile(Controller.BLKIO, cgroup.isV2() ? "io.max" : "blkio.throttle.read_bps_device")
                .isPresent();
    }

    /** Whether anyone has capped it on v1, for any disk. */
    public boolean hasCap() {
        return DIRECTIONS.stream()
                .flatMap(direction -> Stream.of(direction + "_bps_device", direction + "_iops_device"))
                .anyMatch(file -> !lines("blkio.throttle." + file).isEmpty());
    }

    /** Returns the descendants that have processes, and that its cap misses. On v2 there are none. */
    public List<Cgroup> beyondReach() {
        if (cgroup.isV2() || !canCap()) {
            return List.of();
        }
        Path top = cgroup.directory(Controller.BLKIO);
        return KernelFiles.walk(top).stream()
                .filter(directory -> !directory.equals(top))
                .map(directory -> new Cgroup(Map.of(Controller.BLKIO, directory)))
                .filter(below -> new BlockIo(below).hasProcesses())
                .toList();
    }

    /** Whether a process is in this very cgroup. */
    public boolean hasProcesses() {
        return cgroup.has(Controller.BLKIO)
                && !Cgroup.pidsIn(cgroup.directory(Controller.BLKIO)).isEmpty();
    }

    /** What it has read and written so far, by the number of the device. */
    public Map<String, DiskRate> totals() {
        return totals(DIRECTIONS);
    }

    /** The bytes of that, with the directions apart. */
    public Map<String, IoBytes> bytes() {
        Map<String, DiskRate> reads = totals(List.of("read"));
        Map<String, IoBytes> bytes = new HashMap<>();
        totals(List.of("write"))
                .forEach((device, writes) -> bytes.put(
                        device,
                        new IoBytes(reads.getOrDefault(device, DiskRate.NONE).bytes(), writes.bytes())));
        return bytes;
    }

    private Map<String, DiskRate> totals(List<String> directions) {
        Map<String, DiskRate> totals = new HashMap<>();
        if (cgroup.isV2()) {
            for (String line : lines("io.stat")) {
                Map<String, Long> values = new HashMap<>();
                List<String> words = List.of(line.split("[ =]+", -1));
                for (int i = 1; i + 1 < words.size(); i += 2) {
                    values.put(
                            words.get(i), KernelFiles.number(words.get(i + 1)).orElse(0L));
                }
                for (String direction : directions) {
                    char initial = direction.charAt(0);
                    totals.merge(
                            words.get(0),
                            new DiskRate(
                                    values.getOrDefault(initial + "bytes", 0L),
                                    values.getOrDefault(initial + "ios", 0L)),
                            DiskRate::plus);
                }
            }
        } else {
            Map<String, Long> operations = sumsV1("blkio.throttle.io_serviced_recursive", directions);
            sumsV1("blkio.throttle.io_service_bytes_recursive", directions)
                    .forEach((device, bytes) ->
                            totals.put(device, new DiskRate(bytes, operations.getOrDefault(device, 0L))));
        }
        return totals;
    }

    private Map<String, Long> sumsV1(String file, List<String> directions) {
        return lines(file).stream()
                .map(line -> line.split(" ", -1))
                .filter(words -> words.length == 3 && directions.contains(words[1].toLowerCase(Locale.ROOT)))
                .collect(Collectors.toMap(words -> words[0], words -> Long.parseLong(words[2]), Long::sum));
    }

    private List<String> lines(String file) {
        return cgroup.has(Controller.BLKIO) ? KernelFiles.readLines(cgroup.file(Controller.BLKIO, file)) : List.of();
    }

    /** Caps reading and writing each. Since Linux 6.10, v1 counts a disk's traffic only after the first such call. */
    public void cap(Disk disk, DiskRate cap) {
        if (!canCap()) {
            return;
        }
        KernelError.unlessGone(() -> writesFor(disk, cap).forEach(KernelFiles::write));
    }

    public Stream<UndoScript.Step> stepsTo(Disk disk, DiskRate cap) {
        return writesFor(disk, cap).entrySet().stream()
                .map(write -> UndoScript.Step.write(write.getKey(), write.getValue()));
    }

    /** What each file has to be told for that cap. */
    private Map<Path, String> writesFor(Disk disk, DiskRate cap) {
        if (cgroup.isV2()) {
            return Map.of(
                    cgroup.file(Controller.BLKIO, "io.max"),
                    "%s rbps=%2$s wbps=%2$s riops=%3$s wiops=%3$s"
                            .formatted(disk.number(), text(cap.bytes(), "max"), text(cap.operations(), "max")));
        }
        Map<Path, String> writes = new LinkedHashMap<>();
        for (String direction : DIRECTIONS) {
            writes.put(
                    cgroup.file(Controller.BLKIO, "blkio.throttle." + direction + "_bps_device"),
                    disk.number() + " " + text(cap.bytes(), "0"));
            writes.put(
                    cgroup.file(Controller.BLKIO, "blkio.throttle." + direction + "_iops_device"),
                    disk.number() + " " + text(cap.operations(), "0"));
        }
        return writes;
    }

    private static String text(long amount, String unlimited) {
        return amount == Long.MAX_VALUE ? unlimited : Long.toString(amount);
    }

    public void uncap() {
        Disks.OF_THIS_MACHINE.all().forEach(disk -> cap(disk, DiskRate.UNLIMITED));
    }
}
