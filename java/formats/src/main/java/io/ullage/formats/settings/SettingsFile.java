package io.ullage.formats.settings;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.AccessSettings;
import io.ullage.core.settings.AdvisorSettings;
import io.ullage.core.settings.DiskSettings;
import io.ullage.core.settings.EvictionSettings;
import io.ullage.core.settings.KubernetesSettings;
import io.ullage.core.settings.NetworkSettings;
import io.ullage.core.settings.Settings;
import io.ullage.core.settings.Settings.BackendChoice;
import io.ullage.core.settings.Settings.GuardSettings;
import io.ullage.core.settings.Settings.Slice;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the configuration: all of it, or an error and none of it. */
public final class SettingsFile {
    private SettingsFile() {}

    /** @param file null for the defaults */
    public static Settings read(@Nullable Path file) {
        return file == null ? Settings.DEFAULTS : read(file, SettingsFile::parse);
    }

    /** The same, but that {@code cpuManagerPolicy} has the kubelet's default. */
    public static Settings readBesideKubelet(@Nullable Path file) {
        return file == null
                ? parseBesideKubelet("", InputStream.nullInputStream())
                : read(file, SettingsFile::parseBesideKubelet);
    }

    public static Settings parseBesideKubelet(String name, InputStream bytes) {
        return parse(name, bytes, false);
    }

    private static Settings read(Path file, BiFunction<String, InputStream, Settings> parser) {
        try (InputStream bytes = Files.newInputStream(file)) {
            return parser.apply(file.toString(), bytes);
        } catch (IOException e) {
            throw Failure.badInput("cannot read the configuration: " + Failure.describe(e) + "; check --config");
        }
    }

    public static Settings parse(String name, InputStream bytes) {
        return parse(name, bytes, true);
    }

    private static Settings parse(String name, InputStream bytes, boolean staticByDefault) {
        Settings defaults = Settings.DEFAULTS;
        YamlMapping top = YamlMapping.read(name, bytes);
        YamlMapping capacity = top.section("capacity");
        YamlMapping plugins = top.section("devicePlugins");
        var keys = new KubeletSettingsParser(top, false);
        boolean katalyst = top.get("preset", Scalars.oneOf("ullage", "katalyst"))
                .filter("katalyst"::equals)
                .isPresent();
        var settings = new Settings(
                new Slice(
                        capacity.get("cpu", SettingsFile::millicores).orElse(null),
                        capacity.get("memory", text -> bytes(text, "64Mi")).orElse(null)),
                top.get("backend", Scalars.oneOf(BackendChoice.values()), defaults.backend()),
                keys.maxPods(defaults.maxPods()),
                guard(
                        top.section("guard"),
                        ProtectSettingsParser.parse(top.section("protect"), text -> bytes(text, "1Mi")),
                        defaults.guard()),
                top.section("sampler")
                        .get("interval", text -> Scalars.duration(text, "10ms", "1m"), defaults.sampleInterval()),
                keys.placement(staticByDefault),
                keys.reservations(),
                keys.cgroups(),
                network(top.section("network")),
                new Settings.Sockets(
                        plugins.get("dir", Scalars::absolutePath).orElse(null),
                        plugins.get("registryDir", Scalars::absolutePath).orElse(null),
                        top.section("podResources")
                                .get("socket", Scalars::absolutePath)
                                .orElse(null)),
                access(top.section("access"), defaults.access()),
                AdvisorSettingsParser.advisor(
                        top.section("advisor"), katalyst ? AdvisorSettings.KATALYST : defaults.advisor()),
                AdvisorSettingsParser.eviction(
                        top.section("eviction"), katalyst ? EvictionSettings.KATALYST : defaults.eviction()),
                disk(top.section("disk"), defaults.disk()),
                kubernetes(top.section("kubernetes"), defaults.kubernetes()));
        top.refuseUnknownKeys();
        return settings;
    }

    private static AccessSettings access(YamlMapping access, AccessSettings defaults) {
        return new AccessSettings(
                access.getList("systemNamespaces", text -> Pod.requireName("namespace", text, 63))
                        .orElse(defaults.systemNamespaces()),
                access.get("batchGroup", text -> text)
                        .filter(name -> !name.isEmpty())
                        .orElse(null),
                access.get(
                        "maxWorkloadsPerUser", text -> Scalars.integer(text, 1, 2000), defaults.maxWorkloadsPerUser()));
    }

    private static DiskSettings disk(YamlMapping disk, DiskSettings defaults) {
        YamlMapping named = disk.section("caps");
        Map<String, DiskRate> caps = new TreeMap<>();
        for (String path : named.keys()) {
            YamlMapping keys = named.section(named.checked(() -> Scalars.absolutePath(path)));
            long bytes = keys.get("bytesPerSecond", text -> bytes(text, "64Ki"), Long.MAX_VALUE);
            long iops = keys.get("iops", text -> (long) Scalars.integer(text, 2, 100_000_000), Long.MAX_VALUE);
            caps.put(path, new DiskRate(bytes, iops));
            if (keys.keys().isEmpty()) {
                throw named.error(path, "it caps nothing; add bytesPerSecond or iops");
            }
        }
        return new DiskSettings(
                disk.get("guard", Scalars::bool, defaults.guard()),
                disk.get("stallPercent", text -> Scalars.integer(text, 1, 100), defaults.stallPercent()),
                disk.get("busyPercent", text -> Scalars.integer(text, 1, 100)).orElse(defaults.busyPercent()),
                caps,
                FreeFloorsParser.parse(disk));
    }

    private static KubernetesSettings kubernetes(YamlMapping keys, KubernetesSettings defaults) {
        return new KubernetesSettings(
                keys.get("kubeletDir", Scalars::absolutePath, defaults.kubeletDir()),
                keys.get("nriSocket", Scalars::absolutePath, defaults.nriSocket()),
                keys.get("taints", Scalars::bool, defaults.taints()));
    }

    private static GuardSettings guard(YamlMapping guard, ProtectSettingsParser protect, GuardSettings defaults) {
        return new GuardSettings(
                guard.get("interval", text -> Scalars.duration(text, "5ms", "100ms"), defaults.interval()),
                guard.get("maxFreeze", text -> Scalars.duration(text, "0", "1m"), defaults.maxFreeze()),
                guard.get("cpuIdle", Scalars::bool, defaults.cpuIdle()),
                guard.get("stallPercent", text -> Scalars.integer(text, 1, 100), defaults.stallPercent()),
                guard.get("memoryReserve", text -> bytes(text, "8Mi")).orElse(defaults.memoryReserveBytes()),
                protect.memoryFloors(),
                protect.objectives(),
                defaults.allocatableBytes());
    }

    private static NetworkSettings network(YamlMapping network) {
        NetworkSettings defaults = NetworkSettings.DEFAULTS;
        Function<String, Float> rate = text -> (float) Scalars.decimal(text, 1);
        YamlMapping classes = network.section("classIds");
        Map<Level, Long> classIds = new EnumMap<>(Level.class);
        Arrays.stream(Level.values())
                .forEach(level ->
                        classes.get(level.label(), Scalars::unsigned32).ifPresent(id -> classIds.put(level, id)));
        YamlMapping named = network.section("nics");
        Map<String, NetworkSettings.PerNic> nics = new TreeMap<>();
        for (String id : named.keys()) {
            if (!id.matches("([^/]+/)?\\w[\\w.-]{0,14}")) {
                throw named.error(id, "that is not a NIC; give its name, as in eth0, or NAMESPACE/NAME");
            }
            YamlMapping nic = named.section(id);
            Optional<Integer> speedMbps = nic.get("speedMbps", text -> Scalars.integer(text, 1, 10_000_000));
            nics.put(id, new NetworkSettings.PerNic(speedMbps.orElse(null), nic.get("enforce", Scalars::bool, false)));
        }
        return new NetworkSettings(
                network.get("egressCapacityRate", rate, defaults.egressRate()),
                network.get("ingressCapacityRate", rate, defaults.ingressRate()),
                network.get("reservedMbps", text -> Scalars.integer(text, 0, 10_000_000), 0),
                network.get("namespaceDir", Scalars::absolutePath).orElse(null),
                classIds,
                nics);
    }

    private static long millicores(String text) {
        long millis = Quantity.parseCpu(text).millis();
        if (millis < 100) {
            throw Failure.badInput("'" + text + "' is too little; give at least 100m");
        }
        return millis;
    }

    private static long bytes(String text, String least) {
        long bytes = Quantity.parseMemory(text).value();
        if (bytes < Quantity.parse(least).value()) {
            throw Failure.badInput("'" + text + "' is too little; give at least " + least + ", with its unit");
        }
        return bytes;
    }
}
