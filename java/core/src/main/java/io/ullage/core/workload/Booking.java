package io.ullage.core.workload;

import org.jspecify.annotations.Nullable;

/**
 * A container's bandwidth on one NIC.
 *
 * @param origin the entry of Katalyst's that it was imported from, as JSON, so that an export loses nothing
 */
public record Booking(
        String nic,
        long egressMbps,
        long ingressMbps,
        @Nullable String origin) {}
