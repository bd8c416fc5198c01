package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import java.util.Arrays;
import java.util.function.Predicate;

/** One container of a pod. */
public record Container(String name, Role role, Resources requests, Resources limits) {
    /** When it runs. */
    public enum Role implements Labelled {
        /** Alone with the sidecars before it, and to its end before the next starts. */
        INIT,
        SIDECAR,
        APP;

        public static Role labelled(String label) {
            return Arrays.stream(values())
                    .filter(role -> role.label().equals(label))
                    .findFirst()
                    .orElseThrow(
                            () -> Failure.badInput("there is no role '" + label + "'; choose app, init or sidecar"));
        }
    }

    public Container {
        Pod.requireName("container name", name, 63);
    }

    /** A container as it was asked for, checked and with the API server's default: a missing request is its limit. */
    public static Container of(String name, Role role, Resources givenRequests, Resources givenLimits) {
        Predicate<String> isExact = resource -> resource.contains("/") || Resources.isHugePages(resource);
        Resources requests = givenRequests.orElse(givenLimits);
        Resources limits = givenLimits.orElse(requests.only(isExact));
        requireWithin(requests, limits);
        for (String resource : requests.only(isExact).names()) {
            if (requests.amount(resource) != limits.amount(resource)) {
                throw Failure.badInput("the request and the limit of " + resource
                        + " differ; it cannot be overcommitted, so make them equal");
            }
        }
        return new Container(name, role, requests, limits);
    }

    static void requireWithin(Resources requests, Resources limits) {
        for (String resource : limits.names()) {
            if (limits.amount(resource) > 0 && requests.amount(resource) > limits.amount(resource)) {
                throw Failure.badInput("the %s request of %s is above its limit of %s; lower the one or raise the other"
                        .formatted(
                                resource,
                                requests.amounts().get(resource),
                                limits.amounts().get(resource)));
            }
        }
        long memory = limits.asBorrowed().memoryBytes();
        if (memory > 0 && memory < Amounts.MIB) {
            throw Failure.badInput("nothing can run within %d bytes of memory; add a unit to the limit, as in 512Mi"
                    .formatted(memory));
        }
    }

    public boolean isInit() {
        return role == Role.INIT;
    }

    /** The request, if it is a whole number of CPUs, and otherwise 0. */
    public int wholeCpus() {
        return requests.millicores() % 1000 == 0 ? (int) (requests.millicores() / 1000) : 0;
    }
}
