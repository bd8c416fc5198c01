package io.ullage.core.settings;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Resources;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What is kept from pods.
 *
 * @param systemCpus if not empty, it replaces both CPU reservations
 * @param memoryByNode where the reserved memory is, for the static memory policy
 * @param thresholds the hard eviction thresholds, by resource
 * @param enforcedOnPods whether the pods' cgroup is capped at what is left
 */
public record Reservations(
        Reservation kube,
        Reservation system,
        IdSet systemCpus,
        Map<Integer, Resources> memoryByNode,
        Map<String, Threshold> thresholds,
        boolean enforcedOnPods) {
    public static final String PIDS = "pid";
    public static final Reservations DEFAULTS = new Reservations(
            Reservation.NONE,
            Reservation.NONE,
            IdSet.EMPTY,
            Map.of(),
            Map.of(Resources.MEMORY, new Threshold(100 * Amounts.MIB, 0), Resources.STORAGE, new Threshold(0, 10)),
            true);

    /**
     * @param cgroup where it is enforced; null if it is not
     * @param cpuOnly whether only its CPU share is
     */
    public record Reservation(Resources amounts, @Nullable String cgroup, boolean cpuOnly) {
        public static final Reservation NONE = new Reservation(Resources.NONE, null, false);
    }

    /** An amount, or a share of capacity. */
    public record Threshold(long amount, double percent) {}

    public Resources memoryOn(int node) {
        return memoryByNode.getOrDefault(node, Resources.NONE);
    }

    public long reserved(String resource) {
        return resource.equals(Resources.CPU) && !systemCpus.isEmpty()
                ? systemCpus.size() * 1000L
                : kube.amounts().amount(resource) + system.amounts().amount(resource);
    }

    /** The reservations and the eviction threshold. */
    public long withheld(String resource, long capacity) {
        Threshold threshold = thresholds.get(resource);
        return reserved(resource)
                + (threshold == null ? 0 : threshold.amount() + (long) (capacity * threshold.percent() / 100));
    }

    /** The {@code qosReserved} setting, which may hold only a percentage for memory. */
    public static int qosPercent(String resource, String text) {
        if (!resource.equals(Resources.MEMORY) || !text.matches("(100|\\d{1,2})%")) {
            throw Failure.badInput(
                    "'%s: %s' will not do; give memory and a percentage from 0%% to 100%%".formatted(resource, text));
        }
        return Integer.parseInt(text.replace("%", ""));
    }
}
