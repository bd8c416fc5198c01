package io.ullage.harness.conformance;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.cgroup.CgroupHierarchy;
import io.ullage.core.cgroup.CgroupName;
import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.cgroup.PodValues;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.CgroupSettings;
import io.ullage.core.settings.Reservations;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The kinds of case about cgroups: names, conversions and values. */
final class CgroupCases {
    /** The cases' names start below the root of the tree. */
    private static final CgroupHierarchy TREES = new CgroupHierarchy("root");

    private CgroupCases() {}

    static Map<String, Conformance.Kind> kinds() {
        Map<String, Conformance.Kind> kinds = new HashMap<>();
        kinds.put(
                "systemdPath",
                input -> Map.of(
                        "path", "/" + name(CgroupName.PARENT_CGROUP, input).slicePath()));
        kinds.put(
                "cgroupfsPath",
                input -> Map.of(
                        "path", "/" + name(CgroupName.PARENT_CGROUP, input).path()));
        kinds.put(
                "parseSystemd",
                input -> Map.of(
                        "components",
                        CgroupName.ofSlicePath(input.required("path").asText()).components()));
        kinds.put("isPodCgroup", CgroupCases::podUid);
        kinds.put("podCgroupName", CgroupCases::podCgroupName);
        kinds.put("milliCpuToShares", input -> Map.of("shares", CpuUnits.shares(number(input, "milliCpu"))));
        kinds.put(
                "milliCpuToQuota",
                input -> Map.of("quota", CpuUnits.quotaUsec(number(input, "milliCpu"), number(input, "period"))));
        kinds.put(
                "quotaToMilliCpu",
                input -> Map.of(
                        "milliCpu", CpuUnits.millicoresOfQuota(number(input, "quota"), number(input, "period"))));
        kinds.put("sharesToWeightLinear", input -> Map.of("weight", CpuUnits.linearWeight(number(input, "shares"))));
        kinds.put(
                "weightToSharesLinear",
                input -> Map.of("shares", CpuUnits.sharesOfLinearWeight(number(input, "weight"))));
        kinds.put("sharesToWeightLog", input -> Map.of("weight", CpuUnits.curvedWeight(number(input, "shares"))));
        kinds.put("podResourceConfig", CgroupCases::podValues);
        kinds.put("podRequests", CgroupCases::podRequests);
        kinds.put(
                "qosReserved",
                input -> input.propertyStream()
                        .collect(Collectors.toMap(
                                Map.Entry::getKey,
                                entry -> Reservations.qosPercent(
                                        entry.getKey(), entry.getValue().asText()))));
        return kinds;
    }

    private static long number(JsonNode input, String name) {
        return input.required(name).asLong();
    }

    private static CgroupName name(CgroupName below, JsonNode input) {
        return new CgroupName(Stream.concat(
                        below.components().stream(),
                        input.required("components").valueStream().map(JsonNode::asText))
                .toList());
    }

    private static Map<String, ?> podUid(JsonNode input) {
        CgroupName name = name(TREES.services(), input);
        Optional<String> uid = TREES.podUid(new CgroupName(List.of(name.path().split("/", -1))));
        if (!uid.equals(TREES.podUid(CgroupName.ofSlicePath(name.slicePath())))) {
            throw new IllegalStateException("the two drivers disagree on " + name);
        }
        return uid.map(found -> Map.of("uid", found)).orElse(Map.of());
    }

    private static Map<String, ?> podCgroupName(JsonNode input) {
        QosClass qosClass = Arrays.stream(QosClass.values())
                .filter(each -> each.label().equals(input.required("qos").asText()))
                .findFirst()
                .orElseThrow();
        return Map.of(
                "components",
                TREES.of(qosClass, input.required("uid").asText()).components().stream()
                        .skip(1)
                        .toList());
    }

    /**
     * With its gate off, the kubelet writes the period that it is given, but works out the quota for the default one.
     */
    private static Map<String, ?> podValues(JsonNode input) {
        long period = input.path("cpuPeriod").asLong(CpuUnits.DEFAULT_PERIOD_USEC);
        var settings = new CgroupSettings(
                null,
                input.path("enforceCpuLimits").asBoolean(true),
                period,
                -1,
                null,
                new CgroupSettings.Memory(input.path("memoryQos").asBoolean(), 0.9, false, false),
                Duration.ZERO,
                false,
                false);
        PodResources demand =
                demand(input.required("spec"), input.path("podLevelResources").asBoolean());
        CgroupValues values = PodValues.of(demand, settings, false);
        Map<String, Long> result = new HashMap<>();
        Map.of(
                        "cpuShares",
                        CgroupSetting.CPU_SHARES,
                        "cpuPeriod",
                        CgroupSetting.CPU_PERIOD_USEC,
                        "memoryLimit",
                        CgroupSetting.MEMORY_MAX,
                        "memoryMin",
                        CgroupSetting.MEMORY_MIN)
                .forEach((member, control) -> values.get(control).ifPresent(value -> result.put(member, value)));
        (input.path("customPeriod").asBoolean() ? values : PodValues.of(demand, settings.withDefaultPeriod(), false))
                .get(CgroupSetting.CPU_QUOTA_USEC)
                .ifPresent(quota -> result.put("cpuQuota", quota));
        return result;
    }

    private static Map<String, ?> podRequests(JsonNode input) {
        PodResources demand = demand(input.required("spec"), true);
        return Map.of(
                "requests",
                demand.names().stream()
                        .collect(Collectors.toMap(
                                resource -> resource,
                                resource -> demand.request(resource) + (resource.equals(Resources.CPU) ? "m" : ""))));
    }

    /** As it stands, with none of the API server's defaults or checks. */
    private static PodResources demand(JsonNode spec, boolean podLevel) {
        Stream<Container> inits = spec.path("initContainers")
                .valueStream()
                .map(item -> container(
                        item,
                        item.path("restartPolicy").asText().equals("Always")
                                ? Container.Role.SIDECAR
                                : Container.Role.INIT));
        JsonNode own = spec.path(podLevel ? "resources" : "");
        return new PodResources(
                Stream.concat(
                                inits,
                                spec.path("containers").valueStream().map(item -> container(item, Container.Role.APP)))
                        .toList(),
                amounts(own.path("requests")),
                amounts(own.path("limits")),
                amounts(spec.path("overhead")));
    }

    private static Container container(JsonNode item, Container.Role role) {
        return new Container(
                "any", role, amounts(item.at("/resources/requests")), amounts(item.at("/resources/limits")));
    }

    static Resources amounts(JsonNode amounts) {
        return new Resources(amounts.propertyStream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey,
                        entry -> Quantity.parse(entry.getValue().asText()))));
    }
}
