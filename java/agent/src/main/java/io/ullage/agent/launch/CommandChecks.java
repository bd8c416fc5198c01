package io.ullage.agent.launch;

import io.ullage.core.job.JobCommand;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Finds the ways in which a command could be admitted and yet miss its purpose. */
final class CommandChecks {
    private static final String SLICE = "ullage_reclaimed.slice";
    private static final Set<String> WRAPPERS = Set.of(
            "sudo", "doas", "env", "nice", "ionice", "nohup", "timeout", "flock", "time", "chronic", "setsid", "exec",
            "sh", "bash");
    private static final Pattern WRAPPERS_ARGUMENT = Pattern.compile("-.*|[\\d.]+[smhd]?|\\w+=.*|.*\\.lock");
    private static final Pattern SCRIPT = Pattern.compile("[;&|\\n`(]");
    private static final Set<String> CONTAINER_VERBS = Set.of("run", "create", "start", "exec", "build", "up");

    /** These start other people's commands, and lose nothing when one leaves. */
    private static final Pattern LAUNCHERS = Pattern.compile(
            "(cronie|crond?|anacron|atd|sshd?|(serial-)?getty|user|.*terminal.*|app-.*)(@.*)?\\.service");

    private CommandChecks() {}

    /** Returns why a command cannot be batch: all that it does is to ask a daemon. */
    static Optional<String> refusal(List<String> command) {
        return callsDaemon(command).filter(DaemonCall::isAll).map(call -> call.describe(true));
    }

    /** @param service the systemd service that the caller is in */
    static List<String> warnings(List<String> command, @Nullable String service, boolean batch) {
        List<String> warnings = new ArrayList<>();
        callsDaemon(command).map(call -> call.describe(batch)).ifPresent(warnings::add);
        if (service != null && !LAUNCHERS.matcher(service).matches()) {
            warnings.add("this takes the command out of the cgroup of " + service
                    + ", so the unit's limits and accounting no longer reach it; "
                    + (batch
                            ? "put Slice=" + SLICE + " in the unit instead"
                            : "a service is protected without 'ullage run'"));
        }
        return warnings;
    }

    /** @param isAll false if the command may do work of its own too */
    private record DaemonCall(String program, String alternative, boolean isAll) {
        String describe(boolean batch) {
            return program + " only asks a daemon to do the work, which stays outside this workload"
                    + (batch ? "; instead, " + alternative : "");
        }
    }

    private static Optional<DaemonCall> callsDaemon(List<String> command) {
        // Split again, for the sake of sh -c.
        List<String> words = command.stream()
                .flatMap(word -> Arrays.stream(word.strip().split("\\s+", -1)))
                .toList();
        if (words.isEmpty() || words.stream().anyMatch(word -> word.contains("reclaimed"))) {
            return Optional.empty(); // It names batch's tree, so the work goes there.
        }
        boolean isAll = command.stream().noneMatch(word -> SCRIPT.matcher(word).find())
                || !WRAPPERS.contains(JobCommand.programOf(words.get(0)));
        for (int i = 0; i < words.size(); i++) {
            String program = JobCommand.programOf(words.get(i));
            String alternative = alternative(program, words.subList(i + 1, words.size()));
            if (alternative != null) {
                return Optional.of(new DaemonCall(program, alternative, isAll));
            } else if (i == 0 && !WRAPPERS.contains(program)) {
                break;
            }
            isAll &= WRAPPERS.contains(program)
                    || WRAPPERS_ARGUMENT.matcher(words.get(i)).matches();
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
}
