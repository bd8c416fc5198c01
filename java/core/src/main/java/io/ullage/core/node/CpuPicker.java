package io.ullage.core.node;

import io.ullage.core.failure.Failure;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.IdSetTable;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Chooses CPUs as the kubelet's static policy does: whole sockets and nodes, then whole cores, then single threads,
 * each from wherever the fewest are left. A unit is whole by its real size, where the kubelet goes by the machine's
 * average.
 */
public final class CpuPicker {
    private final CpuGroups groups;
    private final Set<PlacementSettings.CpuOption> options;
    private final Tier sockets;
    private final Tier nodes;
    private final Tier caches;
    private final Tier cores;
    private final boolean nodesAreOuter;

    public CpuPicker(CpuGroups groups, Set<PlacementSettings.CpuOption> options) {
        this.groups = groups;
        this.options = options;
        sockets = new Tier(groups.sockets());
        nodes = new Tier(groups.nodes());
        caches = new Tier(groups.caches());
        cores = new Tier(groups.cores());
        nodesAreOuter = groups.sockets().size() >= groups.nodes().size();
    }

    /** The units of one kind. One native call counts what is available in all of them. */
    private record Tier(List<IdSet> units, IdSetTable table) {
        Tier(List<IdSet> units) {
            this(units, new IdSetTable(units));
        }

        /** Those that have CPUs available, parent by parent, and the one with the fewest first. */
        List<IdSet> ordered(List<IdSet> parents, IdSet available) {
            int[] counts = table.overlaps(available);
            Set<Integer> order = new LinkedHashSet<>();
            for (IdSet parent : parents) {
                int[] inParent = table.overlaps(parent.intersect(available));
                IntStream.range(0, counts.length)
                        .filter(unit -> inParent[unit] > 0)
                        .boxed()
                        .sorted(Comparator.comparingInt(unit -> counts[unit]))
                        .forEach(order::add);
            }
            return order.stream().map(units::get).toList();
        }
    }

    /** Exactly {@code count} of the available CPUs, of which there must be enough. */
    public IdSet take(IdSet available, int count) {
        if (!options.contains(PlacementSettings.CpuOption.DISTRIBUTE_CPUS_ACROSS_NUMA)) {
            return packed(available, count);
        }
        boolean byCore = options.contains(PlacementSettings.CpuOption.FULL_PCPUS_ONLY);
        return spread(available, count, byCore ? groups.fewestThreadsAround(available) : 1);
    }

    /** Evenly over as few NUMA nodes as will do, {@code group} CPUs at a time. */
    public IdSet spread(IdSet available, int count, int group) {
        List<IdSet> order = new Taking(available, count).inOrder(nodes);
        int[] free = order.stream()
                .mapToInt(node -> node.intersect(available).size())
                .toArray();
        int groupsPerNode = NumaSpread.ceilDiv(
                NumaSpread.ceilDiv(groups.all().size(), group), groups.nodes().size());
        Optional<List<NumaSpread.NodeShare>> helpings = count == 0 || count % group != 0
                ? Optional.empty()
                : new NumaSpread(free, count, group).choose(groupsPerNode);
        if (helpings.isEmpty()) {
            return packed(available, count);
        }
        IdSet left = available;
        for (NumaSpread.NodeShare helping : helpings.get()) {
            left = left.minus(packed(left.intersect(order.get(helping.node())), helping.cpus()));
        }
        return available.minus(left);
    }

    private IdSet packed(IdSet available, int count) {
        var taking = new Taking(available, count);
        taking.takeWhole(nodesAreOuter ? nodes : sockets);
        taking.takeWhole(nodesAreOuter ? sockets : nodes);
        if (options.contains(PlacementSettings.CpuOption.PREFER_ALIGN_CPUS_BY_UNCORECACHE)) {
            taking.inOrder(caches).forEach(taking::takeAroundCache);
        }
        if (options.contains(PlacementSettings.CpuOption.DISTRIBUTE_CPUS_ACROSS_CORES)) {
            taking.takeSingles(sockets);
        } else {
            taking.takeWhole(cores);
            taking.takeSingles(cores);
        }
        return available.minus(taking.left);
    }

    private final class Taking {
        IdSet left;
        int need;

        Taking(IdSet available, int count) {
            if (count > available.size()) {
                throw Failure.failed("cannot take " + count + " of the CPUs " + available);
            }
            left = available;
            need = count;
        }

        /** Empty once the need is met, which makes every later step free. */
        List<IdSet> inOrder(Tier tier) {
            if (need == 0) {
                return List.of();
            }
            Tier outer = nodesAreOuter ? nodes : sockets;
            Tier inner = nodesAreOuter ? sockets : nodes;
            Tier parent = tier.equals(caches) ? nodes : tier.equals(cores) ? inner : outer;
            return tier.ordered(tier.equals(outer) ? List.of(groups.all()) : inOrder(parent), left);
        }

        void takeWhole(Tier tier) {
            for (IdSet unit : inOrder(tier)) {
                if (unit.size() <= need && left.containsAll(unit)) {
                    take(unit);
                }
            }
        }

        void takeSingles(Tier tier) {
            for (IdSet unit : inOrder(tier)) {
                if (need > 0) {
                    take(IdSet.of(unit.intersect(left).stream().limit(need)));
                }
            }
        }

        /** Whole caches while they fit, and then the rest from this one if it has exactly that. */
        void takeAroundCache(IdSet cache) {
            takeWhole(caches);
            int threads = groups.cores().stream()
                    .filter(cache::intersects)
                    .mapToInt(IdSet::size)
                    .max()
                    .orElse(1);
            IdSet offered = IdSet.unionOf(groups.cores().stream()
                    .map(cache.intersect(left)::intersect)
                    .filter(core -> !core.isEmpty())
                    .limit(NumaSpread.ceilDiv(need, threads)));
            if (need % 2 == 1 && threads > 1 && offered.size() > need) {
                offered = offered.minus(IdSet.of(offered.bound() - 1));
            }
            if (offered.size() == need) {
                take(offered);
            }
        }

        private void take(IdSet cpus) {
            left = left.minus(cpus);
            need -= cpus.size();
        }
    }
}
