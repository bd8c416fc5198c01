package io.ullage.linux.systemd;

import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.linux.kernel.Polling;
import io.ullage.linux.systemd.SystemdManager.Property;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.freedesktop.dbus.types.UInt64;
import org.jspecify.annotations.Nullable;

/**
 * Sends systemd the values of units that are somebody else's, so that a daemon-reload puts no older ones back. It has a
 * thread of its own, since systemd does not answer while it reloads. The latest values of a unit win.
 */
public final class UnitPropertyWriter implements AutoCloseable {
    private static final long IDLE_WEIGHT = 0;

    private final Systemd systemd = new Systemd();
    private final Map<String, List<Property>> pending = new ConcurrentHashMap<>();
    private final ExecutorService thread = Executors.newSingleThreadExecutor(task -> new Thread(task, "units"));
    private final boolean running;
    private final Consumer<Throwable> errors;
    private boolean knowsIdleWeight = true;

    /** @param running false where there is no systemd */
    public UnitPropertyWriter(boolean running, Consumer<Throwable> errors) {
        this.running = running;
        this.errors = errors;
    }

    /** @param masks by property, such as AllowedCPUs. An empty one is unset */
    public void setCpusets(String unit, Map<String, IdSet> masks) {
        send(
                unit,
                masks.entrySet().stream()
                        .map(mask -> SystemdDriver.mask(mask.getKey(), mask.getValue()))
                        .toList());
    }

    /** @param weight null for the idle class and the least weight on disks */
    public void setPod(
            String unit,
            @Nullable Long weight,
            @Nullable Long quotaMillicores,
            @Nullable Long memoryBytes,
            IdSet cpus) {
        send(
                unit,
                List.of(
                        Systemd.amount("CPUWeight", Objects.requireNonNullElse(weight, IDLE_WEIGHT)),
                        Systemd.amount("IOWeight", weight == null ? Long.valueOf(1) : null),
                        Systemd.lastingQuota(quotaMillicores == null ? null : quotaMillicores * 1000, 1_000_000),
                        Systemd.amount("MemoryMax", memoryBytes),
                        SystemdDriver.mask("AllowedCPUs", cpus)));
    }

    private void send(String unit, List<Property> properties) {
        if (running && unit.matches(".*\\.(slice|scope)") && pending.put(unit, properties) == null) {
            thread.execute(() -> tell(unit, requireNonNull(pending.remove(unit))));
        }
    }

    private void tell(String unit, List<Property> properties) {
        try {
            systemd.setIfLoaded(
                    unit,
                    properties.stream()
                            .filter(property -> knowsIdleWeight || !isIdleWeight(property))
                            .toList());
        } catch (Failure e) {
            if (knowsIdleWeight && Failure.describe(e).contains("CPUWeight")) {
                knowsIdleWeight = false; // An older systemd leaves cpu.idle alone.
                tell(unit, properties);
            } else {
                errors.accept(e);
            }
        }
    }

    private static boolean isIdleWeight(Property property) {
        return property.name.equals("CPUWeight") && property.value.getValue().equals(new UInt64(IDLE_WEIGHT));
    }

    /** Returns once all has been sent, or after a minute. */
    public void flush() {
        CompletableFuture<Void> last = CompletableFuture.runAsync(() -> {}, thread);
        Polling.until(Duration.ofMinutes(1), last::isDone);
    }

    @Override
    public void close() {
        flush();
        thread.shutdownNow();
        systemd.close();
    }
}
