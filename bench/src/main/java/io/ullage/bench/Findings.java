package io.ullage.bench;

import io.ullage.bench.Target.Figure;
import io.ullage.cli.output.Terminal;
import java.util.EnumMap;
import java.util.HashSet;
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
        add(target, what, what);
    }

    /** This counts again in each stage. */
    void mishandled(String what) {
        add(Target.FAULTS_MISHANDLED, stage + what, what);
    }

    private void add(Target target, String key, String what) {
        if (found.computeIfAbsent(target, unused -> new HashSet<>()).add(key)) {
            Terminal.warn("in " + stage + ": " + what);
        }
    }

    boolean isEmpty() {
        return found.isEmpty();
    }

    Figure count(Target target, String among) {
        return target.measured(found.getOrDefault(target, Set.of()).size(), "%s", among);
    }
}
