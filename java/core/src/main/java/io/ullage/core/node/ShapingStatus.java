package io.ullage.core.node;

import io.ullage.core.network.Nic;
import io.ullage.core.workload.Allocation;
import java.util.Map;
import java.util.Optional;

/** What stands in the way of enforcing bookings on the NICs where that is asked for, by their ids. */
public record ShapingStatus(Map<String, String> problems) {
    /** For a plan, which assumes that what is asked for can be done. */
    public static final ShapingStatus AS_CONFIGURED = new ShapingStatus(Map.of());

    /** Why a booking on this NIC is only a booking, if it is. */
    public Optional<String> whyNot(String nicId, Node node) {
        if (node.nic(nicId).map(Nic::speedMbps).isEmpty()) {
            return Optional.of("the NIC has gone, or its speed is unknown");
        }
        return node.settings().network().enforces(nicId)
                ? Optional.ofNullable(problems.get(nicId))
                : Optional.of("'enforce: true' is not set for it under network.nics");
    }

    public boolean covers(Allocation allocation, Node node) {
        return allocation
                .grant()
                .bookings()
                .allMatch(booking -> whyNot(booking.nic(), node).isEmpty());
    }
}
