package io.ullage.core.network;

import static java.util.Objects.requireNonNull;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import java.util.ArrayList;
import java.util.List;

/**
 * How a NIC's egress is divided, in kbit/s. Each share is guaranteed its rate, and may borrow up to the ceiling.
 *
 * @param ceiling just below the link's speed, so that the queue forms here, where it can be ordered
 * @param unmanaged for all traffic that is in no other share, such as SSH's
 * @param batch for batch work that has booked nothing
 */
public record EgressRates(long ceiling, long unmanaged, long batch, List<Booked> booked) {
    /** A booking is of payload. With TCP/IP and Ethernet headers a full packet is 4.6% larger, and a small one more. */
    private static final long KBIT_PER_MBPS_BOOKED = 1060;

    public record Booked(Allocation allocation, long rate) {}

    /** @param account of a NIC whose speed is known */
    public static EgressRates of(NicAccount account, List<Allocation> allocations) {
        long link = requireNonNull(account.nic().speedMbps()) * 1000L;
        // HTB does not count a frame's preamble, checksum and gap, which take 1.6% of the wire.
        long ceiling = link * 97 / 100;
        long batch = Math.max(8, link / 200);
        long floor = Math.max(link / 50, account.egress().reservation() * 1000);
        // On a link that has slowed down, all bookings shrink alike, and the floors stay.
        double scale = Math.min(
                KBIT_PER_MBPS_BOOKED,
                (double) Math.max(0, ceiling - floor - batch)
                        / (double) Math.max(1, account.egress().allocated()));
        List<Booked> booked = new ArrayList<>();
        for (Allocation allocation : allocations) {
            long mbps = allocation
                    .grant()
                    .bookings()
                    .filter(booking -> booking.nic().equals(account.nic().id()))
                    .mapToLong(Booking::egressMbps)
                    .sum();
            if (mbps > 0) {
                booked.add(new Booked(allocation, Math.max(8, (long) (mbps * scale))));
            }
        }
        long unbooked =
                ceiling - batch - booked.stream().mapToLong(Booked::rate).sum();
        return new EgressRates(ceiling, Math.max(floor, unbooked), batch, booked);
    }
}
