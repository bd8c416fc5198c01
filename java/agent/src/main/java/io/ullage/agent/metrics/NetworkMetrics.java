package io.ullage.agent.metrics;

import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.core.network.Nic;
import io.ullage.core.network.NicAccount;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;

/** The account of each NIC, in bytes as Prometheus expects. */
final class NetworkMetrics {
    private static final double BYTES_PER_MEGABIT = 125_000;

    private final PrometheusRegistry registry;
    private final Supplier<Snapshot> snapshots;

    private NetworkMetrics(PrometheusRegistry registry, Supplier<Snapshot> snapshots) {
        this.registry = registry;
        this.snapshots = snapshots;
    }

    static void describe(PrometheusRegistry registry, Supplier<Snapshot> snapshots) {
        NetworkMetrics metrics = new NetworkMetrics(registry, snapshots);
        metrics.figure("capacity", NicAccount.Direction::capacity);
        metrics.figure("reservation", NicAccount.Direction::reservation);
        metrics.figure("allocatable", NicAccount.Direction::allocatable);
        metrics.figure("allocated", NicAccount.Direction::allocated);
        metrics.figure("free", NicAccount.Direction::free);
        metrics.shaping();
        metrics.bookings();
    }

    private void figure(String name, ToLongFunction<NicAccount.Direction> mbps) {
        GaugeWithCallback.builder()
                .name("ullage_nic_" + name + "_bytes_per_second")
                .help("A NIC's bandwidth: " + name + ".")
                .labelNames("nic", "direction")
                .callback(out -> {
                    for (NicAccount account : snapshots.get().nics()) {
                        String nic = account.nic().id();
                        out.call(mbps.applyAsLong(account.egress()) * BYTES_PER_MEGABIT, nic, "egress");
                        out.call(mbps.applyAsLong(account.ingress()) * BYTES_PER_MEGABIT, nic, "ingress");
                    }
                })
                .register(registry);
    }

    private void shaping() {
        GaugeWithCallback.builder()
                .name("ullage_nic_enforced")
                .help("1 while a NIC's egress is shaped, and 0 while it is booked, not enforced.")
                .labelNames("nic")
                .callback(out -> {
                    Snapshot snapshot = snapshots.get();
                    for (Nic nic : snapshot.node().machine().nics()) {
                        Optional<String> whyNot = snapshot.shaping().whyNot(nic.id(), snapshot.node());
                        out.call(whyNot.isEmpty() ? 1 : 0, nic.id());
                    }
                })
                .register(registry);
    }

    private void bookings() {
        GaugeWithCallback.builder()
                .name("ullage_booked_bytes_per_second")
                .help("A workload's egress bandwidth.")
                .labelNames("name", "nic")
                .callback(out -> {
                    for (Allocation allocation : snapshots.get().allocations()) {
                        String name = allocation.pod().fullName();
                        egressByNic(allocation).forEach((nic, mbps) -> out.call(mbps * BYTES_PER_MEGABIT, name, nic));
                    }
                })
                .register(registry);
    }

    private static Map<String, Long> egressByNic(Allocation allocation) {
        return allocation
                .grant()
                .bookings()
                .collect(Collectors.groupingBy(Booking::nic, Collectors.summingLong(Booking::egressMbps)));
    }
}
