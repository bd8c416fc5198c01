package io.ullage.formats.manifest;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.io.ByteArrayInputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;

/** The annotations and the spec of one pod. Fields that do not bear on its resources are passed over. */
public final class PodTemplate {
    public static final List<String> ENDED_PHASES = List.of("Succeeded", "Failed");

    /** As in Kubernetes. */
    private static final int MAX_ANNOTATION_CHARS = 256 << 10;

    private static final long MAX_GRACE_SECONDS = 300_000_000;
    private static final String NO_UID = "unnamed";
    public static final String LEVEL = "ullage.io/qos";
    private static final String KATALYST_LEVEL = "katalyst.kubewharf.io/qos_level";
    private static final Pattern WISH =
            Pattern.compile("(ullage\\.io|katalyst\\.kubewharf\\.io)/(?!placement|woken|fence)");
    private static final Set<String> NO_POOL = Set.of("", "reclaim", "reserve");
    private static final Map<String, Integer> PRIORITY_CLASSES =
            Map.of("system-cluster-critical", Pod.CLUSTER_CRITICAL, "system-node-critical", Pod.NODE_CRITICAL);

    private PodTemplate() {}

    /** The pod has no uid yet. If there is an objection to it, it is a {@link #standIn}. */
    static Pod read(YamlMapping template, String namespace, String name, Objections objections) {
        YamlMapping annotations = template.section("metadata").detached("annotations");
        YamlMapping spec = template.section("spec");
        List<Container> containers = containers(spec, objections);
        Resources overhead = ResourceLists.overhead(spec, objections);
        ResourceLists whole = ResourceLists.read(spec, objections);
        int priority = spec.get("priority", PodTemplate::priority)
                .orElse(spec.get("priorityClassName", text -> PRIORITY_CLASSES.getOrDefault(text, 0), 0));
        Duration grace = spec.get("terminationGracePeriodSeconds", PodTemplate::grace, Pod.DEFAULT_GRACE);
        return objections
                .attempt(() -> {
                    Level level = level(annotations).orElse(null);
                    NetworkOptions network = options(annotations);
                    ColocationOptions colocation = colocation(annotations);
                    annotations.refuseNearMisses();
                    PodResources demand =
                            spec.checked(() -> PodResources.of(containers, whole.requests(), whole.limits(), overhead));
                    return spec.checked(() ->
                            new Pod(NO_UID, namespace, name, level, priority, grace, demand, network, colocation));
                })
                .filter(unused -> objections.refusal().isEmpty())
                .orElseGet(() -> standIn(namespace, name));
    }

    /** A pod that has a name, and asks for nothing. */
    static Pod standIn(String namespace, String name) {
        var container = new Container("main", Container.Role.APP, Resources.NONE, Resources.NONE);
        return new Pod(NO_UID, namespace, name, null, 0, Pod.DEFAULT_GRACE, PodResources.of(container));
    }

    private static List<Container> containers(YamlMapping spec, Objections objections) {
        List<Container> containers = new ArrayList<>();
        for (YamlMapping init : spec.sections("initContainers")) {
            boolean stays = init.get("restartPolicy", Scalars.oneOf("Always", "OnFailure", "Never"))
                    .filter("Always"::equals)
                    .isPresent();
            containers.add(container(init, stays ? Container.Role.SIDECAR : Container.Role.INIT, objections));
        }
        List<YamlMapping> apps = spec.sections("containers");
        apps.forEach(app -> containers.add(container(app, Container.Role.APP, objections)));
        if (apps.isEmpty()) {
            spec.refuseNearMisses();
            throw spec.error("containers", "a pod needs at least one; add it");
        }
        if (containers.stream().map(Container::name).distinct().count() < containers.size()) {
            throw spec.error("containers", "two have the same name; change one");
        }
        return containers;
    }

    private static int priority(String text) {
        return Scalars.integer(Long.toString(KubectlNumbers.integer(text)), Integer.MIN_VALUE, Integer.MAX_VALUE);
    }

    /** An API server makes a negative one a second. */
    private static Duration grace(String text) {
        long seconds = KubectlNumbers.integer(text);
        return Duration.ofSeconds(seconds < 0 ? 1 : Math.min(seconds, MAX_GRACE_SECONDS));
    }

    /** A pod with what these annotations say of it. */
    public static Pod annotate(Pod pod, Map<String, String> given) {
        Map<String, String> options = new HashMap<>(given);
        options.keySet().removeIf(key -> !WISH.matcher(key).lookingAt());
        if (options.isEmpty()) {
            return pod;
        }
        long chars = options.entrySet().stream()
                .mapToLong(
                        each -> (long) each.getKey().length() + each.getValue().length())
                .sum();
        if (chars > MAX_ANNOTATION_CHARS) {
            throw Failure.badInput(
                    "its annotations are longer than " + Amounts.bytes(MAX_ANNOTATION_CHARS) + "; remove some");
        }
        YamlMapping annotations = YamlMapping.of("its annotations", options);
        Level level = level(annotations).orElse(pod.askedLevel());
        return pod.with(options(annotations), colocation(annotations)).asking(level, pod.resources());
    }

    private static Optional<Level> level(YamlMapping annotations) {
        Optional<Level> ours = annotations.get(LEVEL, Level::labelled);
        Optional<Level> katalysts = annotations.get(
                KATALYST_LEVEL,
                Scalars.oneOf("dedicated_cores", "shared_cores", "reclaimed_cores", "system_cores")
                        .andThen(text -> Level.labelled(text.replace("_cores", ""))));
        if (ours.isPresent() && katalysts.isPresent() && !ours.equals(katalysts)) {
            throw annotations.error(KATALYST_LEVEL, "it contradicts " + LEVEL + "; remove one");
        }
        return ours.or(() -> katalysts);
    }

    /** Katalyst packs two of them into JSON in one annotation. */
    private static NetworkOptions options(YamlMapping annotations) {
        YamlMapping packed = unpack(annotations, "network_enhancement");
        NetworkOptions.Namespace namespace = annotations
                .get("ullage.io/namespace-type", NetworkOptions.Namespace::labelled)
                .or(() -> annotations.checked(() -> packed.get("namespace_type", NetworkOptions.Namespace::labelled)))
                .orElse(NetworkOptions.Namespace.ANY);
        boolean mustAlign = annotations
                .checked(() -> packed.get("topology_affinity_restricted", Scalars::bool))
                .orElse(false);
        Long classId = annotations
                .get("ullage.io/net-class-id", Scalars::unsigned32)
                .or(() -> annotations.get("katalyst.kubewharf.io/net_class_id", Scalars::unsigned32))
                .orElse(null);
        return annotations
                .get(
                        "ullage.io/addresses",
                        text -> new NetworkOptions(namespace, mustAlign, classId, List.of(text.split("[,\\s]+", -1))))
                .orElse(new NetworkOptions(namespace, mustAlign, classId, List.of()));
    }

    private static ColocationOptions colocation(YamlMapping annotations) {
        YamlMapping cpu = unpack(annotations, "cpu_enhancement");
        YamlMapping memory = unpack(annotations, "memory_enhancement");
        Function<String, Double> ratio = text -> Scalars.decimal(text, 1_000_000);
        Optional<String> pool = annotations
                .get("ullage.io/pool", text -> text)
                .or(() -> annotations.checked(() -> cpu.get("cpuset_pool", text -> text)));
        Optional<Boolean> bound = annotations
                .get("ullage.io/numa-bound", Scalars::bool)
                .or(() -> annotations.checked(() -> memory.get("numa_binding", Scalars::bool)));
        Optional<Double> tolerance = annotations
                .get("ullage.io/suppression-tolerance", ratio)
                .or(() -> annotations.checked(() -> cpu.get("suppression_tolerance_rate", ratio)));
        // A pod of Katalyst's may name the pool that its level gives it anyway.
        return annotations.checked(() -> new ColocationOptions(
                pool.filter(name -> !NO_POOL.contains(name)).orElse(ColocationOptions.DEFAULT_POOL),
                bound.orElse(false),
                tolerance.orElse(null)));
    }

    private static YamlMapping unpack(YamlMapping annotations, String name) {
        Function<String, YamlMapping> read =
                json -> YamlMapping.read(name, new ByteArrayInputStream(json.getBytes(UTF_8)));
        return annotations.get("katalyst.kubewharf.io/" + name, read).orElseGet(() -> YamlMapping.of(name, Map.of()));
    }

    private static Container container(YamlMapping item, Container.Role role, Objections objections) {
        String name = item.require("name", text -> Pod.requireName("container name", text, 63));
        ResourceLists lists = ResourceLists.read(item, objections);
        // After an objection the lists may have gaps, and are not judged.
        return objections.refusal().isPresent()
                ? new Container(name, role, Resources.NONE, Resources.NONE)
                : item.detached("resources").checked(() -> Container.of(name, role, lists.requests(), lists.limits()));
    }
}
