package io.ullage.formats.manifest;

import io.ullage.core.failure.Failure;
import io.ullage.formats.yaml.Scalars;
import io.ullage.formats.yaml.YamlMapping;
import java.util.Optional;

/**
 * How many pods of one object a cluster would run at once, if it had one node.
 *
 * @param first the number of the first
 * @param whyNone the cause, for a count of 0
 */
record PodCount(int first, int pods, String whyNone) {
    static final PodCount ONE = new PodCount(0, 1, "");

    static PodCount none(String cause) {
        return new PodCount(0, 0, cause);
    }

    /** The number that the object asks for. */
    static PodCount asked(WorkloadKind kind, YamlMapping object) {
        return switch (kind) {
            case POD, DAEMON_SET -> ONE;
            case CRON_JOB -> asked(WorkloadKind.JOB, object.section("spec").section("jobTemplate"));
            case JOB -> read(object.section("spec"), "parallelism");
            default -> read(object.section("spec"), "replicas");
        };
    }

    private static PodCount read(YamlMapping spec, String key) {
        return new PodCount(0, count(spec, key).orElse(1), "its " + key + " is 0");
    }

    /** What the rest of its spec, and its status, leave of that. */
    PodCount running(WorkloadKind kind, YamlMapping object) {
        YamlMapping spec = object.section("spec");
        YamlMapping status = object.section("status");
        if (!kind.templateOf(object).section("spec").sections("schedulingGates").isEmpty()) {
            return none("it has scheduling gates");
        }
        return switch (kind) {
            case POD ->
                status.get("phase", text -> text)
                        .filter(PodTemplate.ENDED_PHASES::contains)
                        .map(phase -> none("its phase is " + phase))
                        .orElse(this);
            case STATEFUL_SET ->
                new PodCount(count(spec.section("ordinals"), "start").orElse(0), pods, whyNone);
            // A pause stops rollouts, the first one included.
            case DEPLOYMENT ->
                isSet(spec, "paused") && count(status, "replicas").orElse(0) == 0
                        ? none("it is paused before its first rollout")
                        : this;
            case JOB -> ofJob(spec, status);
            case CRON_JOB ->
                isSet(spec, "suspend")
                        ? none("it is suspended")
                        : running(WorkloadKind.JOB, spec.section("jobTemplate"));
            default -> this;
        };
    }

    private PodCount ofJob(YamlMapping spec, YamlMapping status) {
        if (isSet(spec, "suspend")) {
            return none("it is suspended");
        }
        if (status.sections("conditions").stream().anyMatch(PodCount::saysFinished)) {
            return none("it has finished");
        }
        int left = count(spec, "completions")
                .map(all -> Math.max(0, all - count(status, "succeeded").orElse(0)))
                .orElse(pods);
        return left >= pods ? this : new PodCount(0, left, "it has no completions left");
    }

    private static boolean saysFinished(YamlMapping condition) {
        return condition.get("status", "True"::equalsIgnoreCase, false)
                && condition.get("type", type -> type.equals("Complete") || type.equals("Failed"), false);
    }

    private static boolean isSet(YamlMapping spec, String key) {
        return spec.get(key, text -> text.matches("(?i)[yn]") ? text.equalsIgnoreCase("y") : Scalars.bool(text), false);
    }

    private static Optional<Integer> count(YamlMapping mapping, String key) {
        return mapping.get(key, text -> {
            long count = KubectlNumbers.integer(text);
            if (count < 0 || count > Integer.MAX_VALUE) {
                throw Failure.badInput(
                        "'" + text + "' will not do; give a whole number from 0 to " + Integer.MAX_VALUE);
            }
            return (int) count;
        });
    }
}
