package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import java.util.function.ToLongFunction;

/** One container of a pod. As in Kubernetes, a missing request defaults to its limit. */
public record Container(String name, Resources requests, Resources limits) {
    public Container {
        Pod.requireName("container name", name, 63);
        requests = requests.orElse(limits);
        requireWithin(Resources.CPU, Resources::cpuMillis, requests, limits);
        requireWithin(Resources.MEMORY, Resources::memoryBytes, requests, limits);
        if (limits.memoryBytes() > 0 && limits.memoryBytes() < Amounts.MIB) {
            throw Failure.badInput("nothing can run within %d bytes of memory; add a unit to the limit, as in 512Mi"
                    .formatted(limits.memoryBytes()));
        }
    }

    private static void requireWithin(
            String resource, ToLongFunction<Resources> amount, Resources requests, Resources limits) {
        long limit = amount.applyAsLong(limits);
        if (limit > 0 && amount.applyAsLong(requests) > limit) {
            throw Failure.badInput("the %s request of %s is above its limit of %s; lower the one or raise the other"
                    .formatted(
                            resource,
                            requests.amounts().get(resource),
                            limits.amounts().get(resource)));
        }
    }
}
