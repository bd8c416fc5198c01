package io.ullage.core.node;

import io.ullage.core.failure.Failure;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.network.NicAccount;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.settings.Reservations;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The ways in which a configuration can be at odds with a machine. */
public final class SettingsValidator {
    private SettingsValidator() {}

    /** A sentence for each, with its fix. */
    public static List<String> of(Node node) {
        List<String> found = new ArrayList<>();
        Reservations reservations = node.settings().reservations();
        IdSet online = node.machine().topology().onlineCpus();
        if (!online.containsAll(reservations.systemCpus())) {
            found.add("reservedSystemCPUs names %s, and only %s are online; choose among those"
                    .formatted(reservations.systemCpus().minus(online), online));
        }
        node.capacity().forEach((resource, capacity) -> {
            if (reservations.reserved(resource) > capacity) {
                found.add("%s of %s is reserved, and there is only %s; lower kubeReserved or systemReserved"
                        .formatted(
                                Resources.print(resource, reservations.reserved(resource)),
                                resource,
                                Resources.print(resource, capacity)));
            }
        });
        for (NicAccount account : node.accounts(List.of())) {
            long capacity =
                    Math.min(account.egress().capacity(), account.ingress().capacity());
            if (account.egress().reservation() > 0 && account.egress().reservation() >= capacity) {
                found.add("%d Mbps is reserved on %s, whose capacity is %d; lower network.reservedMbps"
                        .formatted(account.egress().reservation(), account.nic().id(), capacity));
            }
        }
        ofLending(node).ifPresent(found::add);
        PlacementSettings placement = node.settings().placement();
        if (placement.has(PlacementSettings.CpuOption.ALIGN_BY_SOCKET)
                && node.cpus().sockets().size() > node.cpus().nodes().size()) {
            found.add(
                    "align-by-socket needs at least as many NUMA nodes as sockets; remove it from cpuManagerPolicyOptions");
        }
        if (placement.staticMemory() && !reservations.memoryByNode().isEmpty()) {
            checkReservedMemory(node, reservations, found);
        }
        return found;
    }

    /** Floors and a reserve that leave nothing to lend are a slip of the unit, and no reason to kill every job. */
    public static Optional<String> ofLending(Node node) {
        Settings.GuardSettings guard = node.settings().guard();
        long capacity = node.usable().memoryBytes();
        long reserve = MemoryLending.reserveOf(capacity, guard.memoryReserveBytes());
        long floors =
                guard.memoryFloors().values().stream().reduce(0L, (sum, floor) -> sum + Math.min(floor, 1L << 56));
        boolean isConfigured = floors > 0 || guard.memoryReserveBytes() != null;
        return !isConfigured || reserve < capacity - floors
                ? Optional.empty()
                : Optional.of(
                        "the floors under protect (%s) and guard.memoryReserve (%s) do not fit in the %s of memory that there is; lower them"
                                .formatted(Amounts.bytes(floors), Amounts.bytes(reserve), Amounts.bytes(capacity)));
    }

    /** Fails on the first. */
    public static void requireNone(Node node) {
        of(node).stream().findFirst().ifPresent(problem -> {
            throw Failure.badInput(problem);
        });
    }

    private static void checkReservedMemory(Node node, Reservations reservations, List<String> found) {
        IdSet absent = IdSet.of(reservations.memoryByNode().keySet().stream().mapToInt(Integer::intValue))
                .minus(node.memoryNodes());
        if (!absent.isEmpty()) {
            found.add("reservedMemory names node %s, and only %s have memory; choose among those"
                    .formatted(absent, node.memoryNodes()));
        }
        for (String type :
                node.capacity().keySet().stream().filter(Resources::isMemory).toList()) {
            long placed = reservations.memoryByNode().values().stream()
                    .mapToLong(amounts -> amounts.amount(type))
                    .sum();
            long withheld = reservations.withheld(type, node.capacity(type));
            if (placed != withheld) {
                found.add(
                        "reservedMemory adds up to %s of %s, and kubeReserved, systemReserved and evictionHard to %s; make them equal"
                                .formatted(Quantity.ofBytes(placed), type, Quantity.ofBytes(withheld)));
            }
        }
    }
}
