package io.ullage.formats.kubernetes;

import com.fasterxml.jackson.databind.JsonNode;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.core.zones.ZonePlacement;
import io.ullage.formats.manifest.PodTemplate;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A pod as the API server has it. That has checked it already, so what a manifest would be refused for is read as well
 * as it can be.
 *
 * @param pod with the uid that its cgroup is named by, which for a static pod is not the API's
 * @param node empty until it is bound
 * @param hasRun whether any container of it has ever started
 * @param containerNames by the runtime's id
 * @param claims by container, the resource claims that it uses
 * @param problem why its annotations were passed over, if they were
 */
public record ApiPod(
        Pod pod,
        String resourceVersion,
        String node,
        String phase,
        boolean hasRun,
        Map<String, String> annotations,
        List<String> addresses,
        Map<String, String> containerNames,
        Map<String, List<ClaimUse>> claims,
        @Nullable String problem) {

    /** With a container's name after it: its limits, in a pod from which the chart of 5118d23 took them. */
    private static final String OWN_LIMITS = "limits.ullage.io/";

    private static final Set<String> SIZED_BY_ULLAGE = Set.of(
            Resources.CPU, Resources.MEMORY, Resources.RECLAIMED_CPU, Resources.RECLAIMED_MEMORY, Resources.BANDWIDTH);

    /** @param request empty for all of the claim's */
    public record ClaimUse(String claim, String request) {}

    public static ApiPod read(JsonNode object) {
        JsonNode metadata = object.path("metadata");
        JsonNode spec = object.path("spec");
        JsonNode status = object.path("status");
        Map<String, String> annotations = metadata.path("annotations")
                .propertyStream()
                .filter(each ->
                        each.getKey().contains("ullage.io/") || each.getKey().startsWith("katalyst."))
                .collect(Collectors.toMap(
                        Map.Entry::getKey, each -> each.getValue().asText()));
        long graceSeconds = spec.path("terminationGracePeriodSeconds").asLong(30);
        var plain = new Pod(
                metadata.path("annotations")
                        .path("kubernetes.io/config.mirror")
                        .asText(metadata.path("uid").asText()),
                metadata.path("namespace").asText(Pod.DEFAULT_NAMESPACE),
                metadata.path("name").asText(),
                null,
                spec.path("priority").asInt(),
                Duration.ofSeconds(Math.max(0, Math.min(300_000_000, graceSeconds))),
                demand(spec));
        Pod pod = plain;
        String problem = null;
        try {
            pod = PodTemplate.annotate(plain, annotations);
        } catch (Failure e) {
            problem = e.getMessage();
        }
        List<JsonNode> statuses = Stream.of("initContainerStatuses", "containerStatuses")
                .flatMap(list -> status.path(list).valueStream())
                .filter(each -> each.has("containerID"))
                .toList();
        return new ApiPod(
                pod,
                metadata.path("resourceVersion").asText(),
                spec.path("nodeName").asText(),
                status.path("phase").asText(),
                statuses.stream()
                        .anyMatch(each -> !each.path("state").has("waiting")
                                || !each.path("lastState").isEmpty()),
                annotations,
                spec.path("hostNetwork").asBoolean()
                        ? List.of()
                        : status.path("podIPs")
                                .valueStream()
                                .map(address -> address.path("ip").asText())
                                .toList(),
                statuses.stream()
                        .collect(Collectors.toMap(
                                each -> each.get("containerID").asText().replaceFirst(".*://", ""),
                                each -> each.path("name").asText(),
                                (first, second) -> first)),
                claims(spec, status),
                problem);
    }

    /** Requests, limits and overhead, with every resource that they name. */
    public static PodResources demand(JsonNode spec) {
        List<Container> containers = new ArrayList<>();
        for (JsonNode init : spec.path("initContainers")) {
            boolean stays = init.path("restartPolicy").asText().equals("Always");
            containers.add(container(init, stays ? Container.Role.SIDECAR : Container.Role.INIT));
        }
        spec.path("containers").forEach(app -> containers.add(container(app, Container.Role.APP)));
        if (spec.path("containers").isEmpty()) {
            throw Failure.badInput("the pod has no containers");
        }
        JsonNode whole = spec.path("resources");
        return new PodResources(
                containers,
                amounts(whole.path("requests")),
                amounts(whole.path("limits")),
                amounts(spec.path("overhead")));
    }

    private static Container container(JsonNode json, Container.Role role) {
        Resources limits = amounts(json.path("resources").path("limits"));
        Resources requests = amounts(json.path("resources").path("requests"));
        return new Container(json.path("name").asText(), role, requests.orElse(limits), limits);
    }

    private static Resources amounts(JsonNode json) {
        Map<String, Quantity> amounts = new HashMap<>();
        json.forEachEntry((name, text) -> {
            Quantity amount = Quantity.parse(text.asText());
            amounts.put(
                    Resources.ullageName(name),
                    name.equals(Resources.MEMORY) ? Quantity.ofBytes(amount.value()) : amount);
        });
        return amounts.isEmpty() ? Resources.NONE : new Resources(amounts);
    }

    /** A claim that is made from a template has its name in the status. */
    private static Map<String, List<ClaimUse>> claims(JsonNode spec, JsonNode status) {
        Map<String, String> names = new HashMap<>();
        Stream.concat(
                        spec.path("resourceClaims").valueStream(),
                        status.path("resourceClaimStatuses").valueStream())
                .filter(claim -> claim.hasNonNull("resourceClaimName"))
                .forEach(claim -> names.put(
                        claim.path("name").asText(),
                        claim.get("resourceClaimName").asText()));
        Map<String, List<ClaimUse>> uses = new HashMap<>();
        for (String list : List.of("initContainers", "containers")) {
            for (JsonNode container : spec.path(list)) {
                for (JsonNode use : container.path("resources").path("claims")) {
                    String claim = names.get(use.path("name").asText());
                    if (claim != null) {
                        uses.computeIfAbsent(container.path("name").asText(), unused -> new ArrayList<>())
                                .add(new ClaimUse(claim, use.path("request").asText()));
                    }
                }
            }
        }
        return uses;
    }

    public boolean hasEnded() {
        return PodTemplate.ENDED_PHASES.contains(phase);
    }

    public Optional<ZonePlacement> placement() {
        return PlacementAnnotation.read(annotations.get(PlacementAnnotation.ANNOTATION), pod, node);
    }

    /** As the agent keeps it: without what the kubelet hands out, and with its true addresses and its own limits. */
    public Pod onNode() {
        PodResources demand = pod.resources().asBorrowed();
        Predicate<String> isOurs = resource -> SIZED_BY_ULLAGE.contains(resource) || Resources.isHugePages(resource);
        List<Container> containers = demand.containers().stream()
                .limit(PodResources.MAX_CONTAINERS)
                .map(container -> new Container(
                        container.name(),
                        container.role(),
                        container.requests().only(isOurs),
                        ownLimits(container).only(isOurs)))
                .toList();
        NetworkOptions options = pod.network();
        Resources overhead = demand.overhead().only(isOurs);
        PodResources ours = PodResources.of(containers, demand.requests(), demand.limits(), overhead);
        var network = new NetworkOptions(options.namespace(), options.mustAlign(), options.classId(), addresses);
        return pod.from(Origin.KUBELET).with(network, pod.colocation()).asking(pod.askedLevel(), ours);
    }

    /** An extended resource's limit has to equal its request, so in a converted pod it limits nothing. */
    private Resources ownLimits(Container container) {
        if (annotations.containsKey(BatchConversion.EARLIER_REQUESTS + container.name())) {
            return pod.container(container.name())
                    .orElseThrow()
                    .limits()
                    .only(resource ->
                            !resource.equals(Resources.RECLAIMED_CPU) && !resource.equals(Resources.RECLAIMED_MEMORY));
        }
        String kept = pod.isBatch() ? annotations.get(OWN_LIMITS + container.name()) : null;
        if (kept == null) {
            return container.limits();
        }
        Resources limits = container
                .limits()
                .only(resource -> !resource.equals(Resources.CPU) && !resource.equals(Resources.MEMORY));
        for (String part : kept.split(",", -1)) {
            String[] pair = part.split("=", 2);
            if (pair.length == 2 && pair[0].matches("cpu|memory") && !pair[1].isEmpty()) {
                limits = limits.withParsed(pair[0], pair[1]);
            }
        }
        return limits;
    }
}
