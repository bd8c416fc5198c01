package io.ullage.katalyst;

import static java.util.Objects.requireNonNull;

import io.ullage.api.katalyst.AdvisorWire;
import io.ullage.api.katalyst.CpuWire;
import io.ullage.core.failure.Failure;
import io.ullage.core.nodesample.NodeResources;
import io.ullage.core.nodesample.Pool;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The advisor's pools, as blocks. The CPUs are grouped by who owns them, and each group becomes a block; so the blocks
 * are disjoint, and add up to no more than there is, whatever the plugin holds.
 */
final class CpuBlocks {
    private static final String RESERVE = "reserve";
    private static final String RECLAIM = "reclaim";
    private static final String DEDICATED = "dedicated";
    private static final String BOUND = "-NUMA";
    private static final long ANY_NODE = -1;

    /**
     * One entry of the CPU plugin's state.
     *
     * @param key a pod's uid, or with no container a pool's name
     */
    record Holder(
            String key,
            String container,
            CpuWire.AllocationInfo allocation,
            Supplier<Optional<AdvisorWire.ContainerMetadata>> metadata) {
        IdSet cpus() {
            return IdSet.unionOf(
                    allocation.getTopologyAwareAssignmentsList().stream().map(part -> IdSet.parse(part.getCpus())));
        }

        boolean isDedicated() {
            return !container.isEmpty() && allocation.getOwnerPoolName().equals(DEDICATED);
        }
    }

    private record Owner(String key, String container, IdSet cpus, boolean isBound) {}

    private record Group(long node, List<Owner> owners) {}

    private final NodeResources resources;
    private final IdSet all;
    private final Map<String, IdSet> advised = new HashMap<>();
    private final List<Owner> owners = new ArrayList<>();
    private final Map<List<String>, CpuWire.CalculationEntries> memberships = new HashMap<>();
    private final Set<String> poolNames = new TreeSet<>(Set.of(ColocationOptions.DEFAULT_POOL));
    private final Map<String, CpuWire.CalculationEntries> entries = new LinkedHashMap<>();

    private CpuBlocks(NodeResources resources, List<Pool> pools) {
        this.resources = resources;
        all = IdSet.unionOf(resources.nodes().values().stream());
        pools.forEach(pool -> advised.put(pool.name(), pool.cpus()));
    }

    static CpuWire.CpuAdvice of(List<Holder> holders, NodeResources resources, List<Pool> pools) {
        var blocks = new CpuBlocks(resources, pools);
        holders.forEach(blocks::take);
        blocks.addPools();
        return blocks.advice();
    }

    /** By uid, and then by container. */
    static Map<String, Map<String, IdSet>> dedicatedCpus(List<Holder> holders) {
        Map<String, Map<String, IdSet>> cpus = new HashMap<>();
        holders.stream()
                .filter(Holder::isDedicated)
                .forEach(holder -> cpus.computeIfAbsent(holder.key(), unused -> new HashMap<>())
                        .put(holder.container(), holder.cpus()));
        return cpus;
    }

    private void take(Holder holder) {
        if (holder.isDedicated()
                || (holder.container().isEmpty() && holder.key().equals(RESERVE))) {
            IdSet cpus = holder.cpus();
            if (!all.containsAll(cpus)) {
                throw Failure.badInput(
                        holder.key() + " is said to hold CPUs " + cpus + ", and this machine has " + all);
            }
            owners.add(new Owner(holder.key(), holder.container(), cpus, holder.isDedicated()));
        } else if (!holder.container().isEmpty()) {
            poolOf(holder).ifPresent(pool -> {
                poolNames.add(pool);
                // Most pods differ in neither, and share one message.
                add(
                        holder.key(),
                        memberships.computeIfAbsent(
                                List.of(holder.container(), pool),
                                unused -> entry(
                                        holder.container(),
                                        CpuWire.CalculationInfo.newBuilder().setOwnerPoolName(pool))));
            });
        }
    }

    private static CpuWire.CalculationEntries entry(String container, CpuWire.CalculationInfo.Builder info) {
        return CpuWire.CalculationEntries.newBuilder()
                .addEntries(CpuWire.CalculationEntry.newBuilder()
                        .setContainer(container)
                        .setValue(info))
                .build();
    }

    private void add(String key, CpuWire.CalculationEntries more) {
        entries.merge(
                key,
                more,
                (earlier, later) -> earlier.toBuilder().mergeFrom(later).build());
    }

    /**
     * A container that is ramping up has no pool yet, and one that was isolated goes back to that of its annotations.
     */
    private Optional<String> poolOf(Holder holder) {
        String present = holder.allocation().getOwnerPoolName();
        if (advised.size() > 2 && advised.containsKey("isolation-" + holder.key()) && !present.contains(BOUND)) {
            return Optional.of("isolation-" + holder.key());
        }
        if (!present.isEmpty() && !present.startsWith("isolation") && !present.equals("fallback")) {
            return Optional.of(present);
        }
        return holder.metadata()
                .get()
                .map(metadata -> AdvisedPods.podOf(metadata, List.of()))
                .filter(pod -> pod.askedLevel() == Level.SHARED || pod.isBatch())
                .map(pod -> pod.isBatch() ? RECLAIM : sharePoolOf(pod.colocation(), holder.allocation()));
    }

    private static String sharePoolOf(ColocationOptions options, CpuWire.AllocationInfo allocation) {
        boolean isBound = options.numaBound() && allocation.getTopologyAwareAssignmentsCount() > 0;
        return options.pool()
                + (isBound ? BOUND + allocation.getTopologyAwareAssignments(0).getNode() : "");
    }

    /** The plugin has chosen the node of a bound pool, and that pool gets all that is shared there. */
    private void addPools() {
        IdSet reserve =
                IdSet.unionOf(owners.stream().filter(owner -> !owner.isBound()).map(Owner::cpus));
        IdSet free = all.minus(IdSet.unionOf(owners.stream().map(Owner::cpus)));
        poolNames.removeAll(Set.of(RESERVE, RECLAIM));
        Map<String, IdSet> bound = new HashMap<>();
        for (String name : poolNames) {
            if (name.matches(".*" + BOUND + "\\d{1,4}")) {
                int node = Integer.parseInt(name.substring(name.lastIndexOf(BOUND) + BOUND.length()));
                bound.put(
                        name, resources.nodes().getOrDefault(node, IdSet.EMPTY).intersect(free));
            }
        }
        bound.values().removeIf(IdSet::isEmpty);
        IdSet unbound = free.minus(IdSet.unionOf(bound.values().stream()));
        IdSet last = Stream.of(unbound, free, reserve)
                .filter(cpus -> !cpus.isEmpty())
                .findFirst()
                .orElse(all);
        for (String name : poolNames) {
            IdSet cpus =
                    bound.getOrDefault(name, advised.getOrDefault(name, last).intersect(unbound));
            owners.add(new Owner(name, "", cpus.isEmpty() ? last : cpus, bound.containsKey(name)));
        }
        // The plugin would give an empty pool four CPUs, so one that is at its floor keeps one.
        IdSet lent = advised.getOrDefault(RECLAIM, free).intersect(free);
        owners.add(
                new Owner(RECLAIM, "", !lent.isEmpty() ? lent : free.isEmpty() ? last : IdSet.of(last.first()), false));
    }

    private CpuWire.CpuAdvice advice() {
        Map<Group, Integer> sizes = new LinkedHashMap<>();
        resources
                .nodes()
                .forEach((node, cpus) ->
                        cpus.stream().forEach(cpu -> sizes.merge(groupOf(node, cpu), 1, Integer::sum)));
        List<Group> groups = List.copyOf(sizes.keySet());
        for (Owner owner : owners) {
            Map<Long, CpuWire.NumaCalculationResult.Builder> byNode = new TreeMap<>();
            for (int id = 0; id < groups.size(); id++) {
                Group group = groups.get(id);
                if (group.owners().contains(owner)) {
                    CpuWire.Block.Builder block = byNode.computeIfAbsent(
                                    group.node(), unused -> CpuWire.NumaCalculationResult.newBuilder())
                            .addBlocksBuilder()
                            .setBlockId("block-" + id)
                            .setResult(requireNonNull(sizes.get(group)));
                    group.owners().stream()
                            .filter(other -> !other.equals(owner))
                            .map(CpuBlocks::target)
                            .forEach(block::addOverlapTargets);
                }
            }
            var info = CpuWire.CalculationInfo.newBuilder()
                    .setOwnerPoolName(owner.container().isEmpty() ? owner.key() : DEDICATED);
            byNode.forEach((node, blocks) -> info.putCalculationResultsByNumas(node, blocks.build()));
            add(owner.key(), entry(owner.container(), info));
        }
        var advice = CpuWire.CpuAdvice.newBuilder()
                .setAllowSharedCoresOverlapReclaimedCores(groups.stream()
                        .anyMatch(group ->
                                group.owners().size() > 1 && group.owners().contains(owners.get(owners.size() - 1))));
        entries.forEach((key, value) -> advice.addEntries(
                CpuWire.AdviceEntry.newBuilder().setKey(key).setValue(value).build()));
        return advice.build();
    }

    private Group groupOf(int node, int cpu) {
        List<Owner> holding =
                owners.stream().filter(owner -> owner.cpus().contains(cpu)).toList();
        return new Group(holding.stream().anyMatch(Owner::isBound) ? node : ANY_NODE, holding);
    }

    private static CpuWire.OverlapTarget target(Owner owner) {
        var target = CpuWire.OverlapTarget.newBuilder();
        return (owner.container().isEmpty()
                        ? target.setOverlapType(CpuWire.OverlapType.OverlapWithPool)
                                .setOverlapTargetPoolName(owner.key())
                        : target.setOverlapTargetPodUid(owner.key()).setOverlapTargetContainerName(owner.container()))
                .build();
    }
}
