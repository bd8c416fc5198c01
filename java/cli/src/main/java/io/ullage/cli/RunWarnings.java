package io.ullage.cli;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The ways in which {@code run} can succeed and yet miss its purpose. */
public final class RunWarnings {
    private static final String SLICE = "ullage_reclaimed.slice";
    private static final Set<String> WRAPPERS = Set.of(
            "sudo", "doas", "env", "nice", "ionice", "nohup", "timeout", "flock", "time", "chronic", "setsid", "exec",
            "sh", "bash");
    private static final Set<String> CONTAINER_VERBS = Set.of("run", "create", "start", "exec", "build", "up");

    /** These start other people's commands, and lose nothing when one leaves. */
    private static final Pattern LAUNCHERS = Pattern.compile(
            "(cronie|crond?|anacron|atd|sshd?|(serial-)?getty|user|.*terminal.*|app-.*)(@.*)?\\.service");

    private RunWarnings() {}

    /** @param service the systemd service that the caller is in */
    public static List<String> warnings(List<String> command, @Nullable String service, boolean batch) {
        List<String> warnings = new ArrayList<>();
        delegation(command, batch).ifPresent(warnings::add);
        if (service != null && !LAUNCHERS.matcher(service).matches()) {
            warnings.add("this takes the command out of the cgroup of " + service
                    + ", so the unit's limits and accounting no longer reach it; "
                    + (batch
                            ? "put Slice=" + SLICE + " in the unit instead"
                            : "a service is protected without 'ullage run'"));
        }
        return warnings;
    }

    private static Optional<String> delegation(List<String> command, boolean batch) {
        // Split again, for the sake of sh -c.
        List<String> words = command.stream()
                .flatMap(word -> Arrays.stream(word.split("\\s+", -1)))
                .toList();
        int programs = WRAPPERS.contains(nameOf(words.get(0))) ? words.size() : 1;
        for (int i = 0; i < programs; i++) {
            String program = nameOf(words.get(i));
            String alternative = alternative(program, words.subList(i + 1, words.size()));
            if (alternative != null) {
                return Optional.of(program + " only asks a daemon to do the work, which stays outside this workload"
                        + (batch ? "; instead, " + alternative : ""));
            }
        }
        return Optional.empty();
    }

    private static @Nullable String alternative(String program, List<String> arguments) {
        boolean starts = !Collections.disjoint(arguments, CONTAINER_VERBS);
        return switch (program) {
            case "docker", "podman", "nerdctl", "docker-compose" ->
                !starts
                        ? null
                        : program.endsWith("compose") || arguments.contains("compose")
                                ? "set 'cgroup_parent: " + SLICE + "' for the service"
                                : "give it --cgroup-parent " + SLICE;
            case "ctr" -> starts ? "give it --runc-systemd-cgroup --cgroup " + SLICE + ":ctr:NAME" : null;
            case "systemctl", "service" ->
                arguments.contains("start") || arguments.contains("restart")
                        ? "put Slice=" + SLICE + " in the unit"
                        : null;
            case "systemd-run" -> "give it --slice " + SLICE;
            case "kubectl" ->
                starts || arguments.contains("apply") ? "annotate the pod with ullage.io/qos: reclaimed" : null;
            default -> null;
        };
    }

    private static String nameOf(String program) {
        return program.substring(program.lastIndexOf('/') + 1);
    }
}
