package io.ullage.linux.systemd;

import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.failure.Failure;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupDriver;
import io.ullage.linux.cgroup.CgroupFiles;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.systemd.SystemdManager.Property;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gets slices and scopes from systemd, and keeps it informed of their values, so that a daemon-reload undoes nothing.
 */
public final class SystemdDriver implements CgroupDriver {
    /** CPUWeight=idle, from systemd 252. */
    private static final long IDLE_WEIGHT = 0;

    private static final Map<CgroupSetting, String> PROPERTIES = Map.of(
            CgroupSetting.CPU_WEIGHT,
            "CPUWeight",
            CgroupSetting.CPU_PERIOD_USEC,
            "CPUQuotaPeriodUSec",
            CgroupSetting.MEMORY_MAX,
            "MemoryMax",
            CgroupSetting.MEMORY_MIN,
            "MemoryMin",
            CgroupSetting.MEMORY_HIGH,
            "MemoryHigh",
            CgroupSetting.SWAP_MAX,
            "MemorySwapMax",
            CgroupSetting.PIDS_MAX,
            "TasksMax");

    private record BatchLimits(CgroupName name, boolean idle, CpuLimits cpu, long memoryBytes) {}

    private final Systemd systemd = new Systemd();
    private final Cgroup root;
    private final Map<CgroupName, CgroupValues> logged = new HashMap<>();
    private boolean knowsIdleWeight = true;
    private boolean knowsOomPolicy = true;
    private @Nullable BatchLimits sent;
    private @Nullable BatchLimits unsent;

    public SystemdDriver(Cgroup root) {
        this.root = root;
    }

    @Override
    public String pathOf(CgroupName name) {
        return name.slicePath();
    }

    @Override
    public String pathOfLeaf(CgroupName name) {
        return pathOf(name.parent()) + "/" + scope(name);
    }

    @Override
    public Optional<CgroupName> nameOf(CgroupName parent, String entry) {
        return entry.matches("\\w[-\\w.]*\\w\\.slice") && !entry.contains("-.")
                ? Optional.of(CgroupName.ofSlicePath(entry))
                : Optional.empty();
    }

    @Override
    public void announce(CgroupName name, CgroupValues values) {
        if (!exists(pathOf(name))) {
            systemd.start(slice(name), properties(values));
            Systemd.awaitJob(slice(name), () -> exists(pathOf(name)));
            logged.put(name, values);
        }
    }

    @Override
    public void announceLeaf(CgroupName name, CgroupValues values, int pid) {
        if (exists(pathOfLeaf(name))) {
            return;
        }
        List<Property> properties = new ArrayList<>(properties(values));
        properties.addAll(Systemd.scopeAround(pid));
        properties.add(Systemd.property("Slice", slice(name.parent())));
        startScope(scope(name), properties, values.get(CgroupSetting.OOM_GROUP).orElse(0L) == 1);
        logged.put(name, values);
        Path directory = root.resolve(pathOfLeaf(name)).directory(Controller.CPU);
        Systemd.awaitJob(
                scope(name),
                () -> Cgroup.pidsIn(directory).contains(pid)
                        || ProcessStat.ofLiving(pid).isEmpty());
    }

    /** Before version 253, systemd has no such policy for scopes, and leaves their memory.oom.group alone. */
    private void startScope(String unit, List<Property> properties, boolean killsWhole) {
        try {
            systemd.start(
                    unit,
                    !knowsOomPolicy
                            ? properties
                            : Stream.concat(
                                            properties.stream(),
                                            Stream.of(Systemd.property("OOMPolicy", killsWhole ? "kill" : "continue")))
                                    .toList());
        } catch (Failure e) {
            if (!Failure.describe(e).contains("OOMPolicy")) {
                throw e;
            }
            knowsOomPolicy = false;
            systemd.start(unit, properties);
        }
    }

    @Override
    public void remember(CgroupName name, CgroupValues values) {
        tell(slice(name), name, values);
    }

    /** A scope ends with its last process, which may be at any moment. */
    @Override
    public void rememberLeaf(CgroupName name, CgroupValues values) {
        try {
            tell(scope(name), name, values);
        } catch (Failure e) {
            if (root.resolve(pathOfLeaf(name)).isPopulated()) {
                throw e;
            }
        }
    }

    private void tell(String unit, CgroupName name, CgroupValues values) {
        if (!values.equals(logged.get(name))) {
            systemd.set(unit, properties(values));
            logged.put(name, values);
        }
    }

    /** systemd answers first and writes afterwards, but before it takes the next call. */
    @Override
    public void rememberCpus(CgroupName name, IdSet cpus) {
        systemd.set(slice(name), List.of(mask("AllowedCPUs", cpus)));
        systemd.set(slice(name), List.of());
    }

    /**
     * A systemd that does not know {@code cpu.idle} writes a weight at each update, and warns when the kernel refuses
     * that. So it is told of no squeeze, which the guard puts back after a reload, and gets the last limits at the end.
     */
    @Override
    public synchronized boolean rememberBatchLimits(CgroupName name, boolean idle, CpuLimits cpu, long memoryBytes) {
        var limits = new BatchLimits(name, idle, cpu, memoryBytes);
        boolean warns = (!knowsIdleWeight || !root.isV2()) && CgroupFiles.isIdle(root.resolve(pathOf(name)));
        unsent = warns && sent != null && sent.memoryBytes() == memoryBytes ? limits : null;
        if (unsent == null) {
            send(limits);
        }
        return true;
    }

    private void send(BatchLimits limits) {
        Long quota = limits.cpu().quotaMillicores();
        LongFunction<List<Property>> properties = weight -> List.of(
                Systemd.amount("CPUWeight", weight),
                Systemd.amount("IOWeight", 1L),
                Systemd.amount("CPUQuotaPerSecUSec", quota == null ? null : quota * 1000),
                Systemd.amount("MemoryMax", CgroupFiles.wholePages(limits.memoryBytes())),
                mask("AllowedCPUs", limits.cpu().cpus()));
        boolean asksForIdle = limits.idle() && knowsIdleWeight;
        try {
            systemd.set(slice(limits.name()), properties.apply(asksForIdle ? IDLE_WEIGHT : 1));
        } catch (Failure e) {
            if (!asksForIdle || !Failure.describe(e).contains("CPUWeight")) {
                throw e;
            }
            // An older systemd leaves alone what is written to cpu.idle directly.
            knowsIdleWeight = false;
            systemd.set(slice(limits.name()), properties.apply(1));
        }
        sent = limits;
    }

    @Override
    public void rememberPids(CgroupName name, long pids) {
        systemd.set(slice(name), List.of(Systemd.amount("TasksMax", pids)));
    }

    @Override
    public void forgetBatchSqueeze(CgroupName name) {
        systemd.set(slice(name), List.of(Systemd.amount("CPUQuotaPerSecUSec", null), mask("AllowedCPUs", IdSet.EMPTY)));
    }

    @Override
    public void forgetBatchLimits(CgroupName name) {
        systemd.set(
                slice(name),
                Stream.concat(
                                Stream.of("CPUWeight", "IOWeight", "CPUQuotaPerSecUSec", "MemoryMax", "TasksMax")
                                        .map(property -> Systemd.amount(property, null)),
                                Stream.of(mask("AllowedCPUs", IdSet.EMPTY)))
                        .toList());
    }

    @Override
    public Optional<String> unitIn(String directory) {
        // systemd puts an underscore before a name that could be mistaken for a file of the kernel's.
        return Optional.of(directory.replaceFirst("^_", ""))
                .filter(unit -> unit.endsWith(".service") || unit.endsWith(".scope"));
    }

    @Override
    public void stop(String unit) {
        systemd.stop(unit);
    }

    @Override
    public void withdraw(CgroupName name) {
        systemd.stop(slice(name));
        logged.keySet().removeIf(known -> known.isWithin(name));
    }

    private List<Property> properties(CgroupValues values) {
        List<Property> properties = new ArrayList<>(List.of(
                Systemd.property("Description", "Ullage workloads"), Systemd.property("MemoryAccounting", true)));
        PROPERTIES.forEach((control, name) -> values.get(control)
                .ifPresent(any -> properties.add(
                        Systemd.amount(name, values.limit(control).orElse(null)))));
        values.get(CgroupSetting.CPU_PERIOD_USEC)
                .ifPresent(period -> properties.add(
                        quota(values.limit(CgroupSetting.CPU_QUOTA_USEC).orElse(null), period)));
        if (!values.cpus().isEmpty()) {
            properties.addAll(List.of(mask("AllowedCPUs", values.cpus()), mask("AllowedMemoryNodes", values.mems())));
        }
        return properties;
    }

    /** Only on v2 is a rounded quota known to be no drift. */
    private Property quota(@Nullable Long usec, long periodUsec) {
        return root.isV2() || usec == null
                ? Systemd.lastingQuota(usec, periodUsec)
                : Systemd.amount("CPUQuotaPerSecUSec", CpuUnits.millicoresOfQuota(usec, periodUsec) * 1000);
    }

    static Property mask(String name, IdSet ids) {
        return Systemd.property(name, BitSet.valueOf(ids.words()).toByteArray());
    }

    private boolean exists(String path) {
        return Files.isDirectory(root.resolve(path).directory(Controller.CPU));
    }

    private static String slice(CgroupName name) {
        return name.unitStem() + ".slice";
    }

    private static String scope(CgroupName name) {
        return name.unitStem() + ".scope";
    }

    @Override
    public synchronized void close() {
        try (systemd) {
            if (unsent != null && !unsent.equals(sent)) {
                send(unsent);
            }
        }
    }
}
