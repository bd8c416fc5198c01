package io.ullage.agent.metrics;

import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.core.network.Nic;
import io.ullage.core.network.NicAccount;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** The account of each NIC, in bytes as Prometheus expects. */
record NetworkMetrics(Metrics metrics, Supplier<Snapshot> snapshots) {
    private static final double BYTES_PER_MEGABIT = 125_000;

    void describe() {
        figure("capacity", NicAccount.Direction::capacity);
        figure("reservation", NicAccount.Direction::reservation);
        figure("allocatable", NicAccount.Direction::allocatable);
        figure("allocated", NicAccount.Direction::allocated);
        figure("free", NicAccount.Direction::free);
        metrics.gauge(
                "ullage_nic_enforced",
                "1 while a NIC's egress is shaped, and 0 while it is booked, not enforced.",
                this::shaping,
                "nic");
        metrics.gauge(
                "ullage_booked_bytes_per_second", "A workload's egress bandwidth.", this::bookings, "name", "nic");
    }

    private void figure(String name, ToLongFunction<NicAccount.Direction> mbps) {
        Consumer<GaugeWithCallback.Callback> values = out -> {
            for (NicAccount account : snapshots.get().nics()) {
                String nic = account.nic().id();
                out.call(mbps.applyAsLong(account.egress()) * BYTES_PER_MEGABIT, nic, "egress");
                out.call(mbps.applyAsLong(account.ingress()) * BYTES_PER_MEGABIT, nic, "ingress");
            }
        };
        String help = "A NIC's bandwidth: " + name + ".";
        metrics.gauge("ullage_nic_" + name + "_bytes_per_second", help, values, "nic", "direction");
    }

    private void shaping(GaugeWithCallback.Callback out) {
        Snapshot snapshot = snapshots.get();
        for (Nic nic : snapshot.node().machine().nics()) {
            Optional<String> whyNot = snapshot.shaping().whyNot(nic.id(), snapshot.node());
            out.call(whyNot.isEmpty() ? 1 : 0, nic.id());
        }
    }

    private void bookings(GaugeWithCallback.Callback out) {
        for (Allocation allocation : snapshots.get().allocations()) {
            String name = allocation.pod().fullName();
            egressByNic(allocation).forEach((nic, mbps) -> out.call(mbps * BYTES_PER_MEGABIT, name, nic));
        }
    }

    private static Map<String, Long> egressByNic(Allocation allocation) {
        return allocation
                .grant()
                .bookings()
                .collect(Collectors.groupingBy(Booking::nic, Collectors.summingLong(Booking::egressMbps)));
    }
}
