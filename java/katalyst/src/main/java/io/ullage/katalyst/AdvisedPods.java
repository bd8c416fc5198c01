package io.ullage.katalyst;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Sets;
import io.ullage.api.katalyst.AdvisorWire;
import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.NumaAssignment;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The containers that Katalyst's own plugins have reported to the advisors. Only the reconciler's thread changes them.
 */
final class AdvisedPods {
    private record ReportedContainer(AdvisorWire.ContainerMetadata metadata, long atNs) {}

    private final KatalystPodReconciler reconciler;
    private final Map<Resource, Map<String, Map<String, ReportedContainer>>> byPlugin =
            Map.of(Resource.CPU, new ConcurrentHashMap<>(), Resource.MEMORY, new ConcurrentHashMap<>());
    private final Set<String> changedUids = new HashSet<>();
    private Map<String, Map<String, IdSet>> assigned = Map.of();

    AdvisedPods(KatalystPodReconciler reconciler) {
        this.reconciler = reconciler;
    }

    private Map<String, Map<String, ReportedContainer>> of(Resource plugin) {
        return requireNonNull(byPlugin.get(plugin));
    }

    /** Returns the pod that one container's metadata describes, and fails if the metadata is invalid. */
    static Pod podOf(AdvisorWire.ContainerMetadata metadata, List<Container> containers) {
        Map<String, String> annotations = new HashMap<>(metadata.getAnnotationsMap());
        if (!metadata.getQosLevel().isEmpty()) {
            annotations.put(KatalystPods.LEVEL, metadata.getQosLevel());
        }
        Pod.requireName("container name", metadata.getContainerName(), 63);
        List<Container> all = containers.isEmpty()
                ? List.of(
                        new Container(metadata.getContainerName(), Container.Role.APP, Resources.NONE, Resources.NONE))
                : containers;
        return KatalystPods.of(
                metadata.getPodUid(),
                metadata.getPodNamespace(),
                metadata.getPodName(),
                annotations,
                PodResources.of(all, Resources.NONE, Resources.NONE, Resources.NONE));
    }

    /** Any thread may call it. */
    Optional<AdvisorWire.ContainerMetadata> find(String uid, String container) {
        return Optional.ofNullable(of(Resource.CPU).getOrDefault(uid, Map.of()).get(container))
                .map(ReportedContainer::metadata);
    }

    CompletableFuture<AdvisorWire.Empty> add(Resource plugin, AdvisorWire.ContainerMetadata metadata) {
        podOf(metadata, List.of());
        return reconciler.change(() -> {
            put(plugin, metadata);
            pod(metadata.getPodUid())
                    .filter(pod -> !reconciler.allocations().find(pod.uid()).equals(Optional.of(pod)))
                    .ifPresent(pod -> reconciler.allocations().admit(pod, true).join());
            return AdvisorWire.Empty.getDefaultInstance();
        });
    }

    private void put(Resource plugin, AdvisorWire.ContainerMetadata metadata) {
        ReportedContainer earlier = of(plugin)
                .computeIfAbsent(metadata.getPodUid(), unused -> new ConcurrentSkipListMap<>())
                .put(metadata.getContainerName(), new ReportedContainer(metadata, System.nanoTime()));
        if (earlier == null || !earlier.metadata().equals(metadata)) {
            changedUids.add(metadata.getPodUid());
        }
    }

    private void pin(Map<String, Map<String, IdSet>> cpus) {
        if (!cpus.equals(assigned)) {
            changedUids.addAll(Sets.union(assigned.keySet(), cpus.keySet()));
            assigned = cpus;
        }
    }

    CompletableFuture<AdvisorWire.Empty> remove(String uid) {
        Pod.requireName("uid", uid, 63);
        return reconciler.change(() -> {
            byPlugin.values().forEach(pods -> pods.remove(uid));
            reconciler.allocations().release(uid).join();
            return AdvisorWire.Empty.getDefaultInstance();
        });
    }

    /**
     * Replaces all the containers that one plugin has reported.
     *
     * @param cpus those of dedicated containers, by uid and name; null if this plugin does not know them
     */
    void replace(
            Resource plugin,
            Supplier<List<AdvisorWire.ContainerMetadata>> all,
            @Nullable Map<String, Map<String, IdSet>> cpus) {
        reconciler.submitList(plugin.ownName, () -> {
            List<AdvisorWire.ContainerMetadata> containers = all.get();
            Set<String> listed = containers.stream()
                    .map(AdvisorWire.ContainerMetadata::getPodUid)
                    .collect(Collectors.toSet());
            changedUids.addAll(Sets.difference(of(plugin).keySet(), listed));
            of(plugin).keySet().retainAll(listed);
            containers.forEach(metadata -> put(plugin, metadata));
            pin(Objects.requireNonNullElse(cpus, assigned));
            reconcile(Set.of());
        });
    }

    /** Drops the pods that a checkpoint lacks, unless they were added after it was asked for. */
    void retain(Set<String> listed, long askedNs, Map<String, Map<String, IdSet>> cpus) {
        reconciler.submitList("checkpoint", () -> {
            byPlugin.values()
                    .forEach(pods -> pods.entrySet()
                            .removeIf(pod -> !listed.contains(pod.getKey())
                                    && pod.getValue().values().stream()
                                            .allMatch(reported -> reported.atNs() - askedNs < 0)));
            pin(cpus);
            reconcile(listed);
        });
    }

    private void reconcile(Set<String> alsoStaying) {
        Set<String> uids =
                Sets.union(of(Resource.CPU).keySet(), of(Resource.MEMORY).keySet());
        Set<String> present = reconciler.allocations().present().map(Pod::uid).collect(Collectors.toSet());
        reconciler.replace(
                uids.stream()
                        .filter(uid -> changedUids.contains(uid) || !present.contains(uid))
                        .flatMap(uid -> pod(uid).stream())
                        .toList(),
                uid -> uids.contains(uid) || alsoStaying.contains(uid));
        changedUids.clear();
    }

    /** Returns nothing if the metadata is invalid. The pod then counts as unmanaged, and is protected. */
    private Optional<Pod> pod(String uid) {
        Map<String, ReportedContainer> cpu = of(Resource.CPU).getOrDefault(uid, Map.of());
        Map<String, ReportedContainer> memory = of(Resource.MEMORY).getOrDefault(uid, Map.of());
        try {
            List<Container> containers = new ArrayList<>();
            for (String name : new TreeSet<>(Sets.union(cpu.keySet(), memory.keySet()))) {
                Resources requests = requests(cpu.get(name), memory.get(name));
                containers.add(new Container(name, Container.Role.APP, requests, Resources.NONE));
            }
            ReportedContainer first =
                    (cpu.isEmpty() ? memory : cpu).values().iterator().next();
            Pod pod = KatalystPods.withoutClaims(podOf(first.metadata(), containers))
                    .from(Origin.ofKubelet(assigned.getOrDefault(uid, Map.of()), NumaAssignment.NONE));
            return Optional.of(reconciler
                    .allocations()
                    .find(uid)
                    .map(known -> KatalystPods.ranked(pod, known.priority(), known.grace()))
                    .orElse(pod));
        } catch (Failure unsound) {
            return Optional.empty();
        }
    }

    private static Resources requests(@Nullable ReportedContainer cpu, @Nullable ReportedContainer memory) {
        Resources requests = Resources.NONE;
        if (cpu != null) {
            AdvisorWire.ContainerMetadata reported = cpu.metadata();
            requests = requests.withParsed(
                    Resources.CPU,
                    reported.getUseMilliQuantity()
                            ? reported.getRequestMilliQuantity() + "m"
                            : Long.toString(reported.getRequestQuantity()));
        }
        return memory == null
                ? requests
                : requests.withParsed(
                        Resources.MEMORY, Long.toString(memory.metadata().getRequestQuantity()));
    }
}
