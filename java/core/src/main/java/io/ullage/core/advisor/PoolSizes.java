package io.ullage.core.advisor;

import static java.util.Objects.requireNonNull;

import io.ullage.core.nodesample.Region;
import io.ullage.core.settings.AdvisorSettings;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** Divides the CPUs of one NUMA node, or of all that no pool is bound to, among the regions there and batch. */
final class PoolSizes {
    static final String RECLAIM = "reclaim";

    private PoolSizes() {}

    /**
     * Empty if there are too few CPUs to give each pool one.
     *
     * @param reserve the CPUs that batch keeps
     */
    static Optional<Blocks> of(
            Map<Region, Integer> required, int node, int cpus, int reserve, AdvisorSettings.Overlap overlap) {
        boolean apart = overlap == AdvisorSettings.Overlap.NONE;
        int available = apart ? cpus - reserve : cpus;
        if (available < required.size()) {
            return Optional.empty();
        }
        Map<Region, Integer> sizes = new LinkedHashMap<>(required);
        int demand = sum(required);
        if (demand > available) {
            sizes = scaled(required, available);
        } else if (!apart) {
            Map<Region, Integer> shares = sharePools(required);
            sizes.putAll(scaled(shares, available - demand + sum(shares)));
        }
        var blocks = new Blocks();
        Map<Region, Integer> ids = new HashMap<>();
        sizes.forEach((region, size) -> ids.put(region, blocks.add(region.name(), node, size)));
        if (sum(sizes) < cpus) {
            blocks.add(RECLAIM, node, cpus - sum(sizes));
        }
        if (!apart) {
            Map<Region, Integer> shares = sharePools(sizes);
            int lent = overlap == AdvisorSettings.Overlap.WHOLE ? cpus : Math.max(reserve, available - demand);
            spread(Math.min(lent, sum(shares)), shares)
                    .forEach((region, size) -> blocks.join(RECLAIM, node, size, requireNonNull(ids.get(region))));
        }
        return Optional.of(blocks);
    }

    /** In proportion, rounded up; what that overspends is taken from those that rounding favoured most. */
    static Map<Region, Integer> scaled(Map<Region, Integer> sizes, int total) {
        int sum = sum(sizes);
        Map<Region, Integer> scaled = new LinkedHashMap<>();
        sizes.forEach((region, size) -> scaled.put(region, ceilDiv(size * total, sum)));
        for (int excess = sum(scaled) - total; excess > 0; excess--) {
            Map.Entry<Region, Integer> favoured = scaled.entrySet().stream()
                    .filter(pool -> pool.getValue() > 1)
                    .max(Comparator.<Map.Entry<Region, Integer>>comparingDouble(
                                    pool -> (double) pool.getValue() / requireNonNull(sizes.get(pool.getKey())))
                            .thenComparing(Map.Entry::getValue))
                    .orElseThrow();
            favoured.setValue(favoured.getValue() - 1);
        }
        return scaled;
    }

    private static Map<Region, Integer> spread(int cpus, Map<Region, Integer> pools) {
        Map<Region, Integer> parts = new LinkedHashMap<>();
        int total = sum(pools);
        int left = cpus;
        for (Map.Entry<Region, Integer> pool : pools.entrySet().stream()
                .sorted(Map.Entry.<Region, Integer>comparingByValue().reversed())
                .toList()) {
            int part = Math.min(left, ceilDiv(cpus * pool.getValue(), total));
            if (part > 0) {
                parts.put(pool.getKey(), part);
                left -= part;
            }
        }
        return parts;
    }

    private static Map<Region, Integer> sharePools(Map<Region, Integer> sizes) {
        Map<Region, Integer> shares = new LinkedHashMap<>(sizes);
        shares.keySet().removeIf(Region::isIsolated);
        return shares;
    }

    private static int sum(Map<Region, Integer> sizes) {
        return sizes.values().stream().mapToInt(Integer::intValue).sum();
    }

    private static int ceilDiv(int amount, int by) {
        return -Math.floorDiv(-amount, by);
    }
}
