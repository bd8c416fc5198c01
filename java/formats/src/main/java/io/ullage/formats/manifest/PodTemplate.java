package io.ullage.formats.manifest;

import io.ullage.core.workload.Container;
import io.ullage.core.workload.Demand;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;

/** The annotations and the spec of one pod. Fields that do not bear on its resources are passed over. */
final class PodTemplate {
    private static final String LEVEL = "ullage.io/qos";
    private static final String KATALYST_LEVEL = "katalyst.kubewharf.io/qos_level";
    private static final Map<String, Integer> PRIORITY_CLASSES =
            Map.of("system-cluster-critical", Pod.CLUSTER_CRITICAL, "system-node-critical", Pod.NODE_CRITICAL);

    private PodTemplate() {}

    static Pod read(YamlMapping template, String uid, String namespace, String name) {
        Optional<Level> level = level(template.section("metadata").section("annotations"));
        YamlMapping spec = template.section("spec");
        List<Container> containers = new ArrayList<>();
        for (YamlMapping init : spec.sections("initContainers")) {
            boolean stays = init.get("restartPolicy", Scalars.oneOf("Always", "OnFailure", "Never"))
                    .filter("Always"::equals)
                    .isPresent();
            containers.add(container(init, stays ? Container.Role.SIDECAR : Container.Role.INIT));
        }
        List<YamlMapping> apps = spec.sections("containers");
        apps.forEach(app -> containers.add(container(app, Container.Role.APP)));
        if (apps.isEmpty()) {
            spec.refuseNearMisses();
            throw spec.error("containers", "a pod needs at least one; add it");
        }
        Resources overhead = amounts(spec.section("overhead"));
        Demand demand = withResources(spec, (requests, limits) -> Demand.of(containers, requests, limits, overhead));
        int priority = spec.get("priority", text -> Scalars.integer(text, Integer.MIN_VALUE, Integer.MAX_VALUE))
                .orElse(spec.get("priorityClassName", text -> PRIORITY_CLASSES.getOrDefault(text, 0))
                        .orElse(0));
        Duration grace = spec.get(
                        "terminationGracePeriodSeconds",
                        text -> Duration.ofSeconds(Scalars.integer(text, 0, 300_000_000)))
                .orElse(Pod.DEFAULT_GRACE);
        return spec.checked(() -> new Pod(uid, namespace, name, level.orElse(null), priority, grace, demand));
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

    private static Container container(YamlMapping item, Container.Role role) {
        String name = item.require("name", text -> Pod.requireName("container name", text, 63));
        return withResources(item, (requests, limits) -> Container.of(name, role, requests, limits));
    }

    private static <T> T withResources(YamlMapping owner, BiFunction<Resources, Resources, T> make) {
        for (String key : List.of("requests", "limits")) {
            if (owner.keys().contains(key)) {
                throw owner.error(key, "it belongs under 'resources:'; indent it there");
            }
        }
        YamlMapping resources = owner.section("resources");
        Resources requests = amounts(resources.section("requests"));
        Resources limits = amounts(resources.section("limits"));
        if (!resources.sections("claims").isEmpty()) {
            throw resources.error(
                    "claims", "resource claims need a kubelet; ask for a device plugin's resource under 'limits:'");
        }
        resources.refuseUnknownKeys();
        return (requests.isEmpty() && limits.isEmpty() ? owner : resources).checked(() -> make.apply(requests, limits));
    }

    private static Resources amounts(YamlMapping amounts) {
        return amounts.fold(Resources.NONE, Resources::withParsed);
    }
}
