package io.ullage.cli.pods;

import io.ullage.api.v1.NicStatus;
import io.ullage.api.v1.PodStatus;
import io.ullage.cli.output.Output;
import io.ullage.cli.output.Table;
import io.ullage.cli.output.Terminal;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Pods for people: a row for each container, then any devices, and then what is amiss. */
public final class PodTables {
    private PodTables() {}

    record View(List<PodView> pods, List<NicView> nics) {}

    /** @param after more text, for the table form alone */
    public static void print(Output output, List<PodStatus> statuses, List<NicStatus> nics, Supplier<String> after) {
        var view = new View(
                statuses.stream().map(PodView::of).toList(),
                nics.stream().map(NicView::of).toList());
        output.print(view, () -> text(view.pods()) + NicView.table(view.nics()) + after.get());
    }

    public static String text(List<PodView> pods) {
        var table = new Table(
                "NAME", "LEVEL", "CLASS", "PRIORITY", "PID", "CONTAINER", "CPUS", "MEMS", "REQUESTS", "LIMITS");
        var notes = new StringBuilder();
        for (PodView pod : pods) {
            List<Object> ofPod = Arrays.asList(
                    pod.fullName(),
                    pod.admitted() ? pod.level() : "(refused)",
                    pod.qosClass(),
                    pod.priority(),
                    Objects.toString(pod.pid(), ""));
            for (PodView.ContainerView container : pod.containers()) {
                table.row(Stream.concat(
                                ofPod.stream(),
                                Stream.of(
                                        container.name()
                                                + (container.role().equals("app") ? "" : " (" + container.role() + ")"),
                                        container.cpus(),
                                        container.mems(),
                                        Table.pairs(container.requests()),
                                        Table.pairs(container.limits())))
                        .toArray());
                ofPod = Collections.nCopies(ofPod.size(), " ");
            }
            if (pod.message() != null) {
                notes.append(Terminal.harmless(pod.fullName()
                                + (pod.admitted() ? "" : " was refused (" + pod.reason() + ")") + ": " + pod.message()))
                        .append('\n');
            }
        }
        return table + devices(pods) + (notes.isEmpty() ? "" : "\n" + notes);
    }

    private static String devices(List<PodView> pods) {
        var devices = new Table("NAME", "CONTAINER", "RESOURCE", "DEVICE", "NODE", "HEALTH");
        var bookings = new Table("NAME", "CONTAINER", "NIC", "MBPS", "EGRESS");
        var paths = new Table("NAME", "CONTAINER", "KIND", "ON THE HOST", "IN A CONTAINER", "ACCESS");
        for (PodView pod : pods) {
            for (PodView.ContainerView container : pod.containers()) {
                String name = pod.fullName();
                for (PodView.DeviceView device : container.devices()) {
                    String health = device.healthy() ? "healthy" : "unhealthy";
                    devices.row(name, container.name(), device.resource(), device.id(), device.numaNodes(), health);
                }
                PodView.BandwidthView booked = container.bandwidth();
                if (booked != null) {
                    String egress = booked.enforced() ? "enforced" : booked.message();
                    bookings.row(name, container.name(), container.nic(), booked.egressMbps(), egress);
                }
                for (PodView.PathView path : container.deviceNodes()) {
                    paths.row(name, container.name(), "device", path.hostPath(), path.containerPath(), path.access());
                }
                for (PodView.PathView path : container.mounts()) {
                    paths.row(name, container.name(), "mount", path.hostPath(), path.containerPath(), path.access());
                }
            }
        }
        return Stream.of(devices, paths, bookings)
                .filter(table -> !table.isEmpty())
                .map(table -> "\n" + table)
                .collect(Collectors.joining());
    }
}
