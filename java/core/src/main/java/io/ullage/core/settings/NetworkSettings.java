package io.ullage.core.settings;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How bandwidth is booked, and where it is enforced.
 *
 * @param egressRate the share of a NIC's speed that is its capacity, as {@code ingressRate} is
 * @param namespaceDir a directory of other network namespaces whose NICs count; null for none
 * @param nics by id. Naming a virtual interface here makes it count
 */
public record NetworkSettings(
        float egressRate,
        float ingressRate,
        long reservedMbps,
        @Nullable String namespaceDir,
        Map<Level, Long> classIds,
        Map<String, PerNic> nics) {
    public static final NetworkSettings DEFAULTS = new NetworkSettings(0.94f, 0.9f, 0, null, Map.of(), Map.of());

    /** @param speedMbps null to take the kernel's word */
    public record PerNic(@Nullable Integer speedMbps, boolean enforce) {}

    public boolean enforces(String nic) {
        return Optional.ofNullable(nics.get(nic)).filter(PerNic::enforce).isPresent();
    }

    public long classIdOf(Allocation allocation) {
        return Objects.requireNonNullElse(
                allocation.pod().network().classId(), classIds.getOrDefault(allocation.level(), 0L));
    }
}
