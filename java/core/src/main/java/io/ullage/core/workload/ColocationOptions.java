package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import org.jspecify.annotations.Nullable;

/**
 * What a pod asks of the advisor and of eviction.
 *
 * @param pool the share pool of a shared pod
 * @param numaBound whether its pool is to be on one NUMA node
 * @param tolerance the greatest ratio of batch's requests to batch's supply under which it wants to run on
 */
public record ColocationOptions(
        String pool, boolean numaBound, @Nullable Double tolerance) {
    public static final String DEFAULT_POOL = "share";
    public static final ColocationOptions NONE = new ColocationOptions(DEFAULT_POOL, false, null);

    public ColocationOptions {
        if (!pool.matches("[a-z0-9][\\w.-]{0,62}") || pool.matches("reclaim|reserve|isolation.*|.*-NUMA\\d*")) {
            throw Failure.badInput(
                    "'%s' cannot name a pool; use letters, digits, '-', '_' and '.', and not reclaim, reserve or isolation"
                            .formatted(pool));
        }
        if (tolerance != null && !(tolerance > 0 && Double.isFinite(tolerance))) {
            throw Failure.badInput("a suppression tolerance of " + tolerance + " will not do; give a number above 0");
        }
    }
}
