package io.ullage.linux.systemd;

import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.failure.Failure;
import io.ullage.ffi.LibC;
import io.ullage.linux.cgroup.AffinityKeeper;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.cgroup.V2Files;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.systemd.SystemdManager.Property;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.freedesktop.dbus.connections.impl.DBusConnection;
import org.freedesktop.dbus.connections.impl.DBusConnectionBuilder;
import org.freedesktop.dbus.exceptions.DBusException;
import org.freedesktop.dbus.exceptions.DBusExecutionException;
import org.freedesktop.dbus.types.UInt32;
import org.freedesktop.dbus.types.UInt64;
import org.freedesktop.dbus.types.Variant;
import org.jspecify.annotations.Nullable;

/** A connection to the system's manager, or to the user's own for anyone but root. Every call blocks. */
public final class Systemd implements AutoCloseable {
    static final Duration JOB_WAIT = Duration.ofSeconds(30);
    private static final UInt64 INFINITY = new UInt64(UInt64.MAX_BIG_VALUE);

    private @Nullable DBusConnection bus;

    public static boolean isRunning() {
        return Files.isDirectory(Path.of("/run/systemd/system"));
    }

    /** Moves this process into a new scope whose subtree is its own, and returns that cgroup. */
    public static Cgroup enterDelegatedScope() {
        int pid = Procfs.ownPid();
        String unit = "ullage-" + pid + ".scope";
        try (var systemd = new Systemd()) {
            systemd.start(
                    unit, Stream.concat(scopeAround(pid).stream(), delegation()).toList());
        }
        CgroupMounts mounts = CgroupMounts.read();
        awaitJob(unit, () -> mounts.of(pid).directory(Controller.UNIFIED).endsWith(unit));
        return mounts.of(pid);
    }

    /** Nobody could put affinities back when the scope ends, so it does not have cpuset switched on for its sake. */
    private static Stream<Property> delegation() {
        Cgroup root = CgroupMounts.read().root();
        Cgroup slice = root.resolve("system.slice");
        if (!AffinityKeeper.KERNEL_FORGETS
                || !Procfs.isRoot()
                || (V2Files.available(slice).contains("cpuset")
                        && !V2Files.withheld(slice).contains("cpuset"))) {
            return Stream.of(property("Delegate", true));
        }
        return Stream.of(
                new Property("DelegateControllers", new Variant<>(List.of("cpu", "io", "memory", "pids"), "as")));
    }

    static void awaitJob(String unit, BooleanSupplier done) {
        if (!Polling.until(JOB_WAIT, done)) {
            throw Failure.failed("systemd has not dealt with " + unit + "; see 'systemctl status " + unit + "'");
        }
    }

    static Property property(String name, Object value) {
        return new Property(name, new Variant<>(value));
    }

    /** @param amount null for no limit */
    static Property amount(String name, @Nullable Long amount) {
        return property(name, amount == null ? INFINITY : new UInt64(amount));
    }

    /**
     * Older versions of systemd save a quota in whole percents of a CPU and cut off the rest, so after a reload 255m
     * would be 250m. Rounded up, it outlasts the reload, and is never less than was asked for.
     *
     * @param quotaUsec null for no limit
     */
    static Property lastingQuota(@Nullable Long quotaUsec, long periodUsec) {
        return amount(
                "CPUQuotaPerSecUSec",
                quotaUsec == null ? null : CpuUnits.hundredthsOfQuota(quotaUsec, periodUsec) * 10_000);
    }

    static List<Property> scopeAround(int pid) {
        return List.of(
                new Property("PIDs", new Variant<>(List.of(new UInt32(pid)), "au")),
                property("CollectMode", "inactive-or-failed"));
    }

    /**
     * Starts a transient unit. A slice that exists already gets the properties, and is started if it is not running.
     */
    void start(String unit, List<Property> properties) {
        call("start " + unit, manager -> {
            try {
                manager.startTransientUnit(unit, "replace", properties, List.of());
            } catch (DBusExecutionException e) {
                if (!unit.endsWith(".slice")) {
                    throw e;
                }
                // It has a unit file, or another unit names it. If the cause was something else, this fails too.
                manager.setUnitProperties(unit, true, properties);
                manager.startUnit(unit, "replace");
            }
        });
    }

    void set(String unit, List<Property> properties) {
        call("change " + unit, manager -> manager.setUnitProperties(unit, true, properties));
    }

    /** A scope ends with its last process, which may be at any moment. */
    void setIfLoaded(String unit, List<Property> properties) {
        call("change " + unit, manager -> unlessGone(() -> manager.setUnitProperties(unit, true, properties)));
    }

    void stop(String unit) {
        call("stop " + unit, manager -> unlessGone(() -> manager.stopUnit(unit, "replace")));
    }

    private static void unlessGone(Runnable call) {
        try {
            call.run();
        } catch (DBusExecutionException e) {
            if (!String.valueOf(e.getMessage()).matches("Unit .* not (loaded|found)\\.")) {
                throw e;
            }
        }
    }

    private void call(String action, Consumer<SystemdManager> call) {
        try {
            call.accept(connection()
                    .getRemoteObject("org.freedesktop.systemd1", "/org/freedesktop/systemd1", SystemdManager.class));
        } catch (DBusException | DBusExecutionException e) {
            throw new Failure(Failure.Kind.FAILED, "cannot ask systemd to " + action + ": " + e.getMessage(), e);
        }
    }

    /** Connects on first use, and again after the bus has restarted. */
    private synchronized DBusConnection connection() throws DBusException {
        if (bus == null || !bus.isConnected()) {
            String userBus = "unix:path=/run/user/" + LibC.geteuid() + "/bus";
            bus = (Procfs.isRoot() ? DBusConnectionBuilder.forSystemBus() : DBusConnectionBuilder.forAddress(userBus))
                    .withShared(false)
                    .transportConfig()
                    .withTimeout(0)
                    .back()
                    .build();
        }
        return bus;
    }

    @Override
    public synchronized void close() {
        if (bus != null) {
            bus.disconnect();
        }
    }
}
