package io.ullage.core.workload;

import io.ullage.core.topology.IdSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a pod's containers hold for themselves.
 *
 * @param shares by container; one that holds nothing is absent
 * @param reasons why each was placed where it is, with the figures of that moment
 * @param caveat how it falls short of what was asked, or of a full search; null if it does not
 * @param waiting whether it has less than it is due, and would gain from a release
 */
public record Grant(
        Map<String, Share> shares,
        List<String> reasons,
        @Nullable String caveat,
        boolean waiting) {
    public static final Grant NONE = new Grant(Map.of(), List.of(), null);

    /**
     * What one container holds. Its memory is what it requests.
     *
     * @param cpus empty if it runs on a pool
     * @param memoryNodes empty if it may use any
     * @param booking null if it has no bandwidth
     */
    public record Share(
            IdSet cpus,
            IdSet memoryNodes,
            List<Lease> leases,
            @Nullable Booking booking) {
        public static final Share NONE = new Share(IdSet.EMPTY, IdSet.EMPTY, List.of(), null);

        public String describe() {
            Stream<String> places = Stream.of(
                    cpus.isEmpty() ? "" : (cpus.size() == 1 ? "CPU " : "CPUs ") + cpus,
                    memoryNodes.isEmpty() ? "" : "memory on node " + memoryNodes,
                    booking == null ? "" : booking.egressMbps() + " Mbps on " + booking.nic());
            return Stream.concat(
                            places.filter(place -> !place.isEmpty()),
                            leases.stream().map(lease -> lease.resource() + " " + String.join(",", lease.ids())))
                    .collect(Collectors.joining(", "));
        }

        public Share withCpus(IdSet own) {
            return new Share(own, memoryNodes, leases, booking);
        }

        public Share withMemory(IdSet nodes) {
            return new Share(cpus, nodes, leases, booking);
        }

        public Share withBooking(@Nullable Booking other) {
            return new Share(cpus, memoryNodes, leases, other);
        }

        public Share withLeases(List<Lease> others) {
            return new Share(cpus, memoryNodes, others, booking);
        }
    }

    /**
     * A container's devices of one resource.
     *
     * @param answer the plugin's answer to {@code Allocate}, in Base64; null until it has been asked
     */
    public record Lease(
            String resource, List<Device> devices, @Nullable String answer) {
        public boolean overlaps(Lease other) {
            return resource.equals(other.resource) && !Collections.disjoint(new HashSet<>(ids()), other.ids());
        }

        public List<String> ids() {
            return devices.stream().map(Device::id).toList();
        }
    }

    public Grant {
        Map<String, Share> held = new TreeMap<>(shares);
        held.values().removeIf(Share.NONE::equals);
        shares = Collections.unmodifiableMap(held);
        reasons = List.copyOf(reasons);
    }

    public Grant(Map<String, Share> shares, List<String> reasons, @Nullable String caveat) {
        this(shares, reasons, caveat, false);
    }

    public Share of(Container container) {
        return shares.getOrDefault(container.name(), Share.NONE);
    }

    /** All its exclusive CPUs. */
    public IdSet cpus() {
        return IdSet.unionOf(shares.values().stream().map(Share::cpus));
    }

    public Stream<Lease> leases() {
        return shares.values().stream().flatMap(share -> share.leases().stream());
    }

    public Grant withShares(UnaryOperator<Share> change) {
        Map<String, Share> changed = new HashMap<>(shares);
        changed.replaceAll((container, share) -> change.apply(share));
        return new Grant(changed, reasons, caveat, waiting);
    }

    /** With only what a running container cannot be moved off: its devices and its NIC. */
    public Grant immovable() {
        return withShares(share -> share.withCpus(IdSet.EMPTY).withMemory(IdSet.EMPTY));
    }

    public Stream<Booking> bookings() {
        return shares.values().stream().map(Share::booking).filter(Objects::nonNull);
    }
}
