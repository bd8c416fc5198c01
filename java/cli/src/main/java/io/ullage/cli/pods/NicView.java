package io.ullage.cli.pods;

import io.ullage.api.v1.NicDirection;
import io.ullage.api.v1.NicStatus;
import io.ullage.cli.output.Table;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A NIC's account, as JSON has them. */
public record NicView(
        String name,
        String numaNodes,
        @Nullable Integer speedMbps,
        List<String> addresses,
        Direction egress,
        Direction ingress,
        boolean enforced,
        @Nullable String message) {
    public record Direction(
            long capacityMbps, long reservationMbps, long allocatableMbps, long allocatedMbps, long freeMbps) {
        static Direction of(NicDirection books) {
            return new Direction(
                    books.getCapacityMbps(),
                    books.getReservationMbps(),
                    books.getAllocatableMbps(),
                    books.getAllocatedMbps(),
                    books.getFreeMbps());
        }

        String text() {
            return allocatedMbps + " of " + allocatableMbps;
        }
    }

    static NicView of(NicStatus nic) {
        return new NicView(
                nic.getId(),
                nic.getNumaNodes(),
                nic.hasSpeedMbps() ? nic.getSpeedMbps() : null,
                nic.getAddressesList(),
                Direction.of(nic.getEgress()),
                Direction.of(nic.getIngress()),
                nic.getEnforced(),
                nic.getMessage().isEmpty() ? null : nic.getMessage());
    }

    /** Nothing until something is booked. */
    static String table(List<NicView> nics) {
        var table = new Table("NIC", "NODE", "SPEED", "MBPS OUT", "MBPS IN", "STATE");
        nics.forEach(nic -> table.row(
                nic.name(),
                nic.numaNodes(),
                nic.speedMbps(),
                nic.egress().text(),
                nic.ingress().text(),
                nic.enforced() ? "enforced" : nic.message()));
        return nics.stream().anyMatch(nic -> nic.egress().allocatedMbps() > 0) ? "\n" + table : "";
    }
}
