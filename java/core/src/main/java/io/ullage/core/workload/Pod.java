package io.ullage.core.workload;

import io.ullage.core.failure.Failure;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToLongFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A workload as it was asked for. Its names are checked here, once, so that they are safe in any path, unit name or
 * label.
 *
 * @param priority among batch work, the lowest goes first
 * @param grace how long it has between SIGTERM and SIGKILL, when there is time
 */
public record Pod(
        String uid,
        String namespace,
        String name,
        Level level,
        int priority,
        Duration grace,
        List<Container> containers) {
    public static final String DEFAULT_NAMESPACE = "default";
    public static final Duration DEFAULT_GRACE = Duration.ofSeconds(30);

    private static final Pattern NAME = Pattern.compile("[a-z0-9](?:[-.a-z0-9]*[a-z0-9])?");
    private static final int MAX_CONTAINERS = 64;

    public Pod {
        requireName("uid", uid, 63);
        requireName("namespace", namespace, 63);
        requireName("name", name, 253);
        containers = List.copyOf(containers);
        long distinct = containers.stream().map(Container::name).distinct().count();
        if (distinct == 0 || distinct > MAX_CONTAINERS || distinct != containers.size()) {
            throw Failure.badInput("a pod needs 1 to " + MAX_CONTAINERS + " containers, each with a name of its own");
        }
        if (grace.isNegative()) {
            throw Failure.badInput("the grace period is negative; give zero or more");
        }
    }

    static void requireName(String what, String name, int maxLength) {
        if (name.length() > maxLength || !NAME.matcher(name).matches()) {
            throw Failure.badInput(
                    "the %s '%s' is not valid; use up to %d small letters, digits, '-' and '.', with a letter or digit at each end"
                            .formatted(what, name, maxLength));
        }
    }

    /** {@code namespace/name}, as events and errors call it. */
    public String fullName() {
        return namespace + "/" + name;
    }

    public long request(ToLongFunction<Resources> resource) {
        return containers.stream().map(Container::requests).mapToLong(resource).sum();
    }

    /** The pod's limit, or 0 unless every container has one. */
    public long limit(ToLongFunction<Resources> resource) {
        long[] limits =
                containers.stream().map(Container::limits).mapToLong(resource).toArray();
        return Arrays.stream(limits).allMatch(limit -> limit > 0)
                ? Arrays.stream(limits).sum()
                : 0;
    }

    public QosClass qosClass() {
        if (isGuaranteed(Resources::cpuMillis) && isGuaranteed(Resources::memoryBytes)) {
            return QosClass.GUARANTEED;
        }
        boolean asksForNothing = containers.stream()
                .flatMap(container -> Stream.of(container.requests(), container.limits()))
                .allMatch(amounts -> amounts.cpuMillis() == 0 && amounts.memoryBytes() == 0);
        return asksForNothing ? QosClass.BEST_EFFORT : QosClass.BURSTABLE;
    }

    private boolean isGuaranteed(ToLongFunction<Resources> resource) {
        return limit(resource) > 0 && limit(resource) == request(resource);
    }
}
