package io.ullage.core.placement;

import io.ullage.core.hints.AmountsByZone;
import io.ullage.core.hints.Hint;
import io.ullage.core.hints.HintConstraint;
import io.ullage.core.network.NicAccount;
import io.ullage.core.node.Node;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Gives hints for bandwidth, and books it, while one pod is placed. */
final class BandwidthAllocator {
    /** What a need for one is called. */
    static final String NIC = "NIC";

    private final Node node;
    private final NetworkOptions options;
    private final Grant prior;
    private final List<Booking> bookings = new ArrayList<>();

    BandwidthAllocator(Node node, Collection<Allocation> others, Pod pod, Grant prior) {
        this.node = node;
        this.prior = prior;
        options = pod.network();
        others.forEach(other -> other.grant().bookings().forEach(bookings::add));
        pod.containers().forEach(container -> unchanged(container).ifPresent(bookings::add));
    }

    /** An init container has the NIC to itself, and books nothing. */
    static long asked(Container container) {
        return container.isInit() ? 0 : container.limits().amount(Resources.BANDWIDTH);
    }

    /** Such a booking stays whatever has become of its NIC, since the container's sockets do. */
    private Optional<Booking> unchanged(Container container) {
        return Optional.ofNullable(prior.of(container).booking())
                .filter(booking -> booking.egressMbps() == asked(container));
    }

    private List<NicAccount> candidates(long mbps) {
        return node.accounts(bookings).stream()
                .filter(account ->
                        account.free() >= mbps && (!options.namespace().isStrict() || isPreferred(account)))
                .toList();
    }

    private boolean isPreferred(NicAccount account) {
        return options.namespace().prefers(account.nic().namespaceFile() == null);
    }

    /** Any set of zones will do that touches the socket of a NIC with room, however narrow or wide it is. */
    List<HintConstraint> needs(PodResources scope) {
        List<HintConstraint> needs = new ArrayList<>();
        for (Container container :
                scope.containers().stream().filter(each -> asked(each) > 0).toList()) {
            List<NicAccount> fitting = unchanged(container)
                    .map(kept -> node.accounts(bookings).stream()
                            .filter(account -> account.nic().id().equals(kept.nic()))
                            .toList())
                    .orElseGet(() -> requireRoom(container));
            List<NicAccount> preferred =
                    fitting.stream().filter(this::isPreferred).toList();
            if (!fitting.isEmpty()) {
                List<NicAccount> best = preferred.isEmpty() ? fitting : preferred;
                List<IdSet> places =
                        best.stream().map(each -> node.zonesBeside(each.nic())).toList();
                AmountsByZone supply = AmountsByZone.ofUnits(node.zones().count(), places);
                needs.add(HintConstraint.ofAnyWidth(
                        new HintConstraint.ResourceAmounts(NIC, 1, supply, supply),
                        node.zones().all()));
            }
        }
        return needs;
    }

    private List<NicAccount> requireRoom(Container container) {
        List<NicAccount> candidates = candidates(asked(container));
        if (candidates.isEmpty()) {
            String type = options.namespace().isStrict()
                    ? " of the type " + options.namespace().label()
                    : "";
            long most = candidates(0).stream().mapToLong(NicAccount::free).max().orElse(0);
            List<String> all =
                    node.accounts(bookings).stream().map(NicAccount::describe).toList();
            String nics = all.isEmpty() ? "there is no NIC" : String.join("; ", all);
            throw new NoFitException(Refusal.outOf(
                    Resources.BANDWIDTH,
                    "container %s asks for %d Mbps on one NIC%s, and at most %d would fit (%s)"
                            .formatted(container.name(), asked(container), type, most, nics)));
        }
        return candidates;
    }

    /** Of the NICs that serve equally well, the fullest, so that large requests still find room. */
    @Nullable
    Booking take(Container container, Hint hint) {
        long mbps = asked(container);
        if (mbps == 0 || unchanged(container).isPresent()) {
            return unchanged(container).orElse(null);
        }
        IdSet zones = Objects.requireNonNullElse(hint.zones(), node.zones().all());
        Predicate<NicAccount> isAligned =
                account -> node.zonesBeside(account.nic()).intersects(zones);
        Optional<String> earlier =
                Optional.ofNullable(prior.of(container).booking()).map(Booking::nic);
        NicAccount chosen = Collections.min(
                requireRoom(container),
                Comparator.comparing((NicAccount account) -> !isAligned.test(account))
                        .thenComparing(account ->
                                !earlier.equals(Optional.of(account.nic().id())))
                        .thenComparing(account -> !isPreferred(account))
                        .thenComparing(account ->
                                !node.zones().near(account.nic().numaNodes()).intersects(zones))
                        .thenComparingLong(NicAccount::free));
        if (!isAligned.test(chosen)
                && (options.mustAlign() || options.namespace().isStrict())) {
            IdSet nodes = node.zones().nodesOf(zones);
            throw new NoFitException(
                    Refusal.TOPOLOGY_AFFINITY,
                    "container %s must have its %d Mbps beside NUMA node %s, and the nearest NIC with room is %s"
                            .formatted(
                                    container.name(), mbps, nodes, chosen.nic().id()));
        }
        var booking = new Booking(chosen.nic().id(), mbps, mbps, null);
        bookings.add(booking);
        return booking;
    }
}
