package io.ullage.core.admission;

import static java.util.Objects.requireNonNull;

import io.ullage.core.node.Node;
import io.ullage.core.placement.Devices;
import io.ullage.core.placement.MemoryAllocator;
import io.ullage.core.placement.Placer;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Grant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Brings allocations into line with a machine or a policy that has changed. What is still valid stays. The rest is
 * placed again, and a pod for which there is no place runs on, in the shared pool, until there is.
 */
public final class PlacementRepair {

    /** @param cause what was wrong with its earlier place */
    public record Move(Allocation to, String cause) {
        public String describe() {
            return "placed again, since " + cause + ": " + to.describe();
        }
    }

    private PlacementRepair() {}

    /** @param allocations the earlier ones have the better claim */
    public static List<Move> of(List<Allocation> allocations, Node node, Devices devices) {
        var totals = new AllocationTotals(List.of());
        Map<Allocation, String> flawed = new LinkedHashMap<>();
        for (Allocation allocation : allocations) {
            clash(allocation, node, totals)
                    .or(() -> lack(allocation, node))
                    .ifPresentOrElse(flaw -> flawed.put(allocation, flaw), () -> totals.add(allocation));
        }
        // Each holds on to what it can, so that mending one does not move the others.
        Map<Allocation, Allocation> claims = new HashMap<>();
        flawed.keySet().forEach(allocation -> {
            IdSet free = node.assignableCpus().minus(totals.layout(node).exclusive());
            Allocation claim = allocation.with(allocation
                    .grant()
                    .withShares(share ->
                            share.withCpus(share.cpus().intersect(free)).withMemory(IdSet.EMPTY)));
            totals.add(claim);
            claims.put(allocation, claim);
        });
        List<Move> moves = new ArrayList<>();
        flawed.forEach((allocation, flaw) -> {
            totals.remove(requireNonNull(claims.get(allocation)));
            Allocation moved = placeAgain(allocation, node, totals, devices);
            totals.add(moved);
            if (!moved.grant().shares().equals(allocation.grant().shares())
                    || moved.grant().waiting() != allocation.grant().waiting()) {
                moves.add(new Move(moved, flaw));
            }
        });
        return moves;
    }

    private static Allocation placeAgain(Allocation allocation, Node node, AllocationTotals totals, Devices devices) {
        Decision decision = Placer.place(allocation.pod(), allocation.grant(), node, totals.placed(), devices);
        if (decision instanceof Decision.Refused refused) {
            String caveat = "it runs on the shared pool until there is room: "
                    + refused.refusal().message();
            return allocation.with(new Grant(allocation.grant().immovable().shares(), List.of(), caveat, true));
        }
        return allocation.with(((Decision.Granted) decision).grant());
    }

    /** Why it cannot hold what it has, beside the pods in {@code totals}. */
    static Optional<String> clash(Allocation allocation, Node node, AllocationTotals totals) {
        Grant grant = allocation.grant();
        IdSet nodes = IdSet.unionOf(grant.shares().values().stream().map(Grant.Share::memoryNodes));
        return cpuClash(grant.cpus(), node, totals.layout(node).exclusive())
                .or(() -> nodes.isEmpty() ? Optional.empty() : memoryClash(allocation, nodes, node, totals))
                .or(() -> grant.leases()
                        .filter(lease -> isLeased(lease, totals))
                        .findFirst()
                        .map(lease -> "another pod holds some of " + lease.resource() + " " + lease.ids()));
    }

    private static Optional<String> cpuClash(IdSet cpus, Node node, IdSet taken) {
        if (cpus.isEmpty()) {
            return Optional.empty();
        }
        if (!node.settings().placement().staticCpus()) {
            return Optional.of("cpuManagerPolicy is none");
        }
        return refusing(cpus.minus(node.cpus().all()), "offline or out of bounds")
                .or(() -> refusing(cpus.intersect(node.reservedCpus()), "reserved"))
                .or(() -> refusing(cpus.intersect(taken), "another pod's"))
                .or(() -> refusing(
                        node.sharedPool(taken.union(cpus)).isEmpty() ? cpus : IdSet.EMPTY,
                        "needed for the shared pool"));
    }

    private static Optional<String> refusing(IdSet cpus, String because) {
        return cpus.isEmpty()
                ? Optional.empty()
                : Optional.of((cpus.size() == 1 ? "CPU %s is %s" : "CPUs %s are %s").formatted(cpus, because));
    }

    private static Optional<String> memoryClash(
            Allocation allocation, IdSet nodes, Node node, AllocationTotals totals) {
        if (!node.settings().placement().staticMemory()) {
            return Optional.of("memoryManagerPolicy is None");
        }
        boolean usable = node.memoryNodes().containsAll(nodes)
                && node.zones().nodesOf(node.zones().near(nodes)).equals(nodes);
        return usable && new MemoryAllocator(node, totals.placed()).charge(allocation)
                ? Optional.empty()
                : Optional.of("NUMA node " + nodes + " has too little memory");
    }

    private static boolean isLeased(Grant.Lease lease, AllocationTotals totals) {
        return totals.placed().stream().flatMap(other -> other.grant().leases()).anyMatch(lease::overlaps);
    }

    /** What it is due and does not have. */
    private static Optional<String> lack(Allocation allocation, Node node) {
        for (Container container : allocation.pod().containers()) {
            Grant.Share share = allocation.grant().of(container);
            int due = node.exclusiveCpusDue(allocation.pod(), container);
            if (share.cpus().size() != due) {
                return Optional.of(
                        "container " + container.name() + " is due " + Amounts.count(due, "CPU") + " of its own");
            }
            if (share.memoryNodes().isEmpty() && node.bindsMemory(allocation.pod(), container)) {
                return Optional.of("the memory of container " + container.name() + " is due to be placed");
            }
        }
        return allocation.grant().waiting() ? Optional.of("it is due nothing any more") : Optional.empty();
    }
}
