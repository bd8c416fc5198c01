package io.ullage.bench;

import io.ullage.bench.Target.Figure;
import io.ullage.cli.output.Terminal;
import java.util.EnumMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** What went wrong in a soak, by the target that it counts against. Each is told as it is found, and counts once. */
final class Findings {
    private final Map<Target, Set<String>> found = new EnumMap<>(Target.class);
    private String stage = "the start";

    /** Names what is being done, for the messages. */
    void enter(String next) {
        stage = next;
    }

    void add(Target target, String what) {
        if (found.computeIfAbsent(target, unused -> new LinkedHashSet<>()).add(what)) {
            Terminal.tell("in " + stage + ": " + what);
        }
    }

    void mishandled(String what) {
        add(Target.FAULTS_MISHANDLED, what + " (" + stage + ")");
    }

    boolean isEmpty() {
        return found.isEmpty();
    }

    Figure count(Target target, String among) {
        return target.measured(found.getOrDefault(target, Set.of()).size(), "%s", among);
    }
}
