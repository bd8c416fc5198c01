package io.ullage.formats.settings;

import io.ullage.core.failure.Failure;
import io.ullage.core.settings.Settings;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A KubeletConfiguration: alone, as {@code /configz} gives it, or among the documents that kubeadm takes.
 *
 * @param settings under which Ullage would place pods as that kubelet does
 * @param notes one on each key that bears on admission or placement, and is not honoured
 */
public record KubeletFile(Settings settings, List<String> notes) {
    private static final String KIND = "KubeletConfiguration";
    private static final int DEFAULT_MAX_PODS = 110;

    /** These matter once they are set to anything. */
    private static final List<Map.Entry<String, String>> IGNORED_IF_SET = List.of(
            Map.entry("staticPodPath", "static pods take room too; add them with -f"),
            Map.entry("staticPodURL", "static pods take room too; add them with -f"),
            Map.entry("registerWithTaints", "taints and tolerations are not compared"),
            Map.entry("allowedUnsafeSysctls", "a pod's sysctls are not checked"),
            Map.entry("evictionSoft", "the node is taken to be under no pressure"),
            Map.entry("cgroupRoot", "cgroups are shown as if it were /"));

    /** These matter once they are switched off. */
    private static final List<Map.Entry<String, String>> IGNORED_IF_FALSE = List.of(
            Map.entry("localStorageCapacityIsolation", "ephemeral storage is counted all the same"),
            Map.entry("cgroupsPerQOS", "pods are shown with cgroups all the same"));

    /** Ullage acts as a kubelet does with these gates at their defaults. */
    private static final Map<String, Boolean> GATE_DEFAULTS = Map.ofEntries(
            Map.entry("AllAlpha", false),
            Map.entry("AllBeta", true),
            Map.entry("CPUManager", true),
            Map.entry("CPUManagerPolicyOptions", true),
            Map.entry("DevicePlugins", true),
            Map.entry("DisableCPUQuotaWithExclusiveCPUs", true),
            Map.entry("DRAExtendedResource", false),
            Map.entry("MemoryManager", true),
            Map.entry("NodeSwap", true),
            Map.entry("PodLevelResources", true),
            Map.entry("PodLevelResourceManagers", false),
            Map.entry("SidecarContainers", true),
            Map.entry("TopologyManager", true),
            Map.entry("TopologyManagerPolicyOptions", true));

    /** @param cpus how many the machine has online, which {@code podsPerCore} goes by */
    public static KubeletFile read(Path file, int cpus) {
        try (InputStream bytes = Files.newInputStream(file)) {
            return parse(file.toString(), bytes, cpus);
        } catch (IOException e) {
            throw Failure.badInput(
                    "cannot read the kubelet's configuration: " + Failure.describe(e) + "; check --kubelet-config");
        }
    }

    public static KubeletFile parse(String name, InputStream bytes, int cpus) {
        List<YamlMapping> documents = YamlMapping.readSmall(name, bytes).stream()
                .map(whole -> whole.has("kubeletconfig") ? whole.section("kubeletconfig") : whole)
                .toList();
        YamlMapping top = documents.isEmpty() ? YamlMapping.of(name, Map.of()) : configurationAmong(documents);
        List<String> notes = new ArrayList<>(ignoredKeys(top.unchecked()));
        documents.forEach(document -> notes.addAll(ignoredOverrides(document.unchecked())));
        var keys = new KubeletSettingsParser(top, true);
        int maxPods = keys.maxPods(DEFAULT_MAX_PODS);
        long byCpus = (long) cpus * top.get("podsPerCore", text -> Scalars.integer(text, 0, Integer.MAX_VALUE), 0);
        if (byCpus > 0 && byCpus < maxPods) {
            maxPods = (int) byCpus;
            notes.add(remark(top, "podsPerCore", "on " + cpus + " CPUs it lowers maxPods to " + maxPods));
        }
        Settings settings = Settings.DEFAULTS.with(maxPods, keys.placement(false), keys.reservations(), keys.cgroups());
        top.refuseNearMisses();
        return new KubeletFile(settings, notes);
    }

    /** A document that is alone need not say what it is. */
    private static YamlMapping configurationAmong(List<YamlMapping> documents) {
        List<YamlMapping> found = documents.stream()
                .filter(document -> document.get("kind", KIND::equals, documents.size() == 1))
                .toList();
        if (found.isEmpty()) {
            throw documents
                    .get(0)
                    .error(
                            "kind",
                            "expected " + KIND + " in some document; give the file that the kubelet's --config names");
        }
        if (found.size() > 1) {
            throw found.get(1).error("a second " + KIND + " starts here; merge it into the first");
        }
        return found.get(0);
    }

    private static List<String> ignoredKeys(YamlMapping top) {
        List<String> notes = new ArrayList<>();
        IGNORED_IF_SET.stream()
                .filter(key -> top.isFilled(key.getKey()))
                .forEach(key -> notes.add(ignored(top, key.getKey(), key.getValue())));
        IGNORED_IF_FALSE.stream()
                .filter(key -> !top.get(key.getKey(), Scalars::bool, true))
                .forEach(key -> notes.add(ignored(top, key.getKey(), key.getValue())));
        YamlMapping gates = top.section("featureGates");
        for (String gate : gates.keys()) {
            Boolean usual = GATE_DEFAULTS.get(gate);
            if (usual != null && !gates.get(gate, Scalars::bool, usual).equals(usual)) {
                notes.add(ignored(gates, gate, "it is taken to be " + usual));
            }
        }
        YamlMapping options = top.section("topologyManagerPolicyOptions");
        if (options.has("max-allowable-numa-nodes")) {
            notes.add(ignored(options, "max-allowable-numa-nodes", "any number of NUMA nodes is searched"));
        }
        return notes;
    }

    /** Kubeadm's other documents can give the kubelet flags and patches, which beat its file. */
    private static List<String> ignoredOverrides(YamlMapping document) {
        if (!document.get("kind", Set.of("InitConfiguration", "JoinConfiguration")::contains, false)) {
            return List.of();
        }
        return Stream.of(
                        Map.entry(document.section("nodeRegistration"), "kubeletExtraArgs"),
                        Map.entry(document, "patches"))
                .filter(key -> key.getKey().isFilled(key.getValue()))
                .map(key -> ignored(key.getKey(), key.getValue(), "only the " + KIND + " is read"))
                .toList();
    }

    private static String ignored(YamlMapping mapping, String key, String effect) {
        return remark(mapping, key, "it is ignored: " + effect);
    }

    private static String remark(YamlMapping mapping, String key, String text) {
        return Failure.describe(mapping.error(key, text));
    }
}
