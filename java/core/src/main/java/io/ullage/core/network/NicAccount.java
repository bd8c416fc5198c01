package io.ullage.core.network;

import static java.util.Objects.requireNonNull;

import io.ullage.core.settings.NetworkSettings;
import io.ullage.core.workload.Booking;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/** The account of one NIC, in Mbps, with Katalyst's arithmetic. */
public record NicAccount(Nic nic, Direction egress, Direction ingress) {
    /** Each direction stands alone. Katalyst lets an overdrawn ingress spoil the egress. */
    public record Direction(long capacity, long reservation, long allocated) {
        /** Never less than what is booked, which a link that has slowed down may no longer carry. */
        public long allocatable() {
            return Math.max(capacity - reservation, allocated);
        }

        public long free() {
            return allocatable() - allocated;
        }
    }

    /** In the order of the NICs' ids. The first one that is usable bears the reservation. */
    public static List<NicAccount> of(List<Nic> nics, NetworkSettings settings, Collection<Booking> bookings) {
        List<NicAccount> accounts = new ArrayList<>();
        long reservation = settings.reservedMbps();
        for (Nic nic : nics.stream().sorted(Comparator.comparing(Nic::id)).toList()) {
            // In single precision: widening the rate first would make 94% of 25,000 into 23,499.
            float speed = nic.defect().isPresent() ? 0 : (float) requireNonNull(nic.speedMbps());
            long reserved = speed > 0 ? reservation : 0;
            reservation -= reserved;
            List<Booking> own = bookings.stream()
                    .filter(booking -> booking.nic().equals(nic.id()))
                    .toList();
            long out = own.stream().mapToLong(Booking::egressMbps).sum();
            long in = own.stream().mapToLong(Booking::ingressMbps).sum();
            var egress = new Direction((long) (speed * settings.egressRate()), reserved, out);
            var ingress = new Direction((long) (speed * settings.ingressRate()), reserved, in);
            accounts.add(new NicAccount(nic, egress, ingress));
        }
        return accounts;
    }

    /** What can still be booked both ways. */
    public long free() {
        return Math.min(egress.free(), ingress.free());
    }

    public boolean hasRoomFor(Booking booking) {
        return booking.egressMbps() <= egress.free() && booking.ingressMbps() <= ingress.free();
    }

    public String describe() {
        return nic.id()
                + nic.defect()
                        .map(defect -> " offers nothing, as " + defect)
                        .orElse(" has " + free() + " of " + Math.min(egress.allocatable(), ingress.allocatable())
                                + " Mbps free");
    }
}
