package io.ullage.core.settings;

import static java.util.Objects.requireNonNull;

import io.ullage.core.workload.Labelled;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * When workloads are ended because squeezing has not helped.
 *
 * @param maxTolerance caps, and stands in for, a pod's suppression tolerance; null judges only pods that state one
 * @param transition how long a condition holds after it was last met
 */
public record EvictionSettings(
        Map<Kind, Rule> rules,
        Map<Kind, Bounds> bounds,
        @Nullable Double maxTolerance,
        Duration toleranceDuration,
        boolean evictServices,
        int maxPerMinute,
        Duration transition,
        List<String> exemptNamespaces) {
    private static final Duration SECOND = Duration.ofSeconds(1);
    private static final Duration TEN_SECONDS = Duration.ofSeconds(10);
    private static final Duration FIVE_MINUTES = Duration.ofMinutes(5);
    private static final Rule AT_ONCE = new Rule(Mode.ON, Duration.ZERO, TEN_SECONDS);
    private static final Rule NEVER = new Rule(Mode.OFF, Duration.ZERO, TEN_SECONDS);
    private static final Bounds MEMORY_STALL = new Bounds(SECOND, 4, 1, 0.05, 0.2);
    private static final Bounds NODE_USE = new Bounds(Duration.ofSeconds(15), 4, 0.7, 0.8, 0.95);

    public static final EvictionSettings DEFAULTS = new EvictionSettings(
            Map.of(
                    Kind.LOAD, new Rule(Mode.AUTO, Duration.ZERO, TEN_SECONDS),
                    Kind.SUPPRESSION, AT_ONCE,
                    Kind.NUMA, NEVER,
                    Kind.MEMORY, new Rule(Mode.ON, TEN_SECONDS, TEN_SECONDS),
                    Kind.DUMMY, NEVER),
            Map.of(Kind.LOAD, new Bounds(SECOND, 4, 1, 1, 1.8), Kind.NUMA, NODE_USE, Kind.MEMORY, MEMORY_STALL),
            null,
            FIVE_MINUTES,
            false,
            4,
            Duration.ofSeconds(30),
            List.of());

    public static final EvictionSettings KATALYST = new EvictionSettings(
            Map.of(
                    Kind.LOAD, new Rule(Mode.ON, Duration.ZERO, FIVE_MINUTES),
                    Kind.SUPPRESSION, new Rule(Mode.ON, Duration.ZERO, Duration.ofSeconds(5)),
                    Kind.NUMA, NEVER,
                    Kind.MEMORY, NEVER,
                    Kind.DUMMY, NEVER),
            Map.of(
                    Kind.LOAD,
                    new Bounds(Duration.ofSeconds(30), 10, 0.8, 1, 1.8),
                    Kind.NUMA,
                    NODE_USE,
                    Kind.MEMORY,
                    MEMORY_STALL),
            5.0,
            FIVE_MINUTES,
            false,
            36,
            FIVE_MINUTES,
            List.of());

    /** The strategies, in the order in which they are asked for a victim. */
    public enum Kind implements Labelled {
        MEMORY,
        LOAD,
        NUMA,
        SUPPRESSION,
        DUMMY;

        public boolean isForCpu() {
            return this == LOAD || this == NUMA || this == SUPPRESSION;
        }
    }

    public enum Mode {
        ON,
        /** On beside a kubelet. Standalone a job has nowhere else to go, so the pressure is only reported. */
        AUTO,
        DRY_RUN,
        OFF
    }

    /**
     * @param grace how long a threshold must be met without a break
     * @param coolDown how long after any eviction this strategy takes no victim
     */
    public record Rule(Mode mode, Duration grace, Duration coolDown) {}

    /** A threshold is met when {@code share} of the last {@code samples} were above its bound. */
    public record Bounds(Duration period, int samples, double share, double soft, double hard) {}

    public Rule rule(Kind kind) {
        return requireNonNull(rules.get(kind));
    }

    public Bounds bounds(Kind kind) {
        return requireNonNull(bounds.get(kind));
    }

    public EvictionSettings besideKubelet() {
        Map<Kind, Rule> resolved = new EnumMap<>(rules);
        resolved.replaceAll(
                (kind, rule) -> rule.mode() == Mode.AUTO ? new Rule(Mode.ON, rule.grace(), rule.coolDown()) : rule);
        return new EvictionSettings(
                resolved,
                bounds,
                maxTolerance,
                toleranceDuration,
                evictServices,
                maxPerMinute,
                transition,
                exemptNamespaces);
    }
}
