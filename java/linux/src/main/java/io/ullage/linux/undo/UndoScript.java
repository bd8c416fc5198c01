package io.ullage.linux.undo;

import io.ullage.core.failure.Failure;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.ProcessId;
import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Collection;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Ends the agent's squeezes and freezes when the agent dies, however it dies. What has to be done is kept as a shell
 * script in the run directory, and is written before the change that it undoes. A shell that the agent leaves waiting
 * on a pipe runs it, and if that shell dies too, the next start does. Any thread may call it.
 */
public final class UndoScript implements AutoCloseable {
    /** Records nothing. */
    public static final UndoScript NONE = new UndoScript(null);

    public enum When {
        /** As soon as the agent has died. */
        DEATH("undo-at-death"),
        /** When the next agent starts, or at a restore: for a limit that is to stand while no agent runs. */
        NEXT_START("undo-at-start");

        private final String fileName;

        When(String fileName) {
            this.fileName = fileName;
        }
    }

    /** One line of a script. A step for a process does nothing to a later process with its pid. */
    public record Step(String line) {
        public static Step write(Path file, Object value) {
            return new Step("put " + quoted(value) + " " + quoted(file));
        }

        public static Step resume(ProcessId process) {
            return on(process, "kill -CONT " + process.pid());
        }

        public static Step enterIdleClass(ProcessId process) {
            return on(process, "demote " + process.pid());
        }

        public static Step setAffinity(ProcessId process, IdSet cpus) {
            return on(process, "taskset -a -p -c " + cpus + " " + process.pid());
        }

        private static Step on(ProcessId process, String command) {
            return new Step("lives " + process.pid() + " " + process.startTicks() + " && " + command);
        }

        private static String quoted(Object word) {
            return "'" + word.toString().replace("'", "'\\''") + "'";
        }
    }

    private static final String PRELUDE = """
            # Written by Ullage. It undoes what the agent must not leave behind, and removes itself.
            rm -f -- "$0"
            read -r boot </proc/sys/kernel/random/boot_id && [ "$boot" = %s ] || exit 0
            exec >/dev/null 2>&1
            put() { [ ! -e "$2" ] || echo "$1" >"$2"; }
            lives() { read -r stat <"/proc/$1/stat" && set -- "$2" ${stat##*) } && [ "$1" = "${21}" ]; }
            demote() { chrt -a -i -p 0 "$1"; for task in "/proc/$1/task/"*; do renice -n 19 -p "${task##*/}"; done; }
            """;

    /** A script that someone else has put there is not run. */
    private static final String RUN = "[ -O \"$1\" ] && [ ! -h \"$1\" ] && exec /bin/sh \"$1\"";

    private static final String RUN_AT_END_OF_INPUT = "trap '' HUP INT TERM; read -r unused; " + RUN;
    private static final String DRAFT = "undo-draft";

    private final @Nullable Path runDir;
    private final Map<When, Map<String, List<Step>>> stepsByPart = new EnumMap<>(When.class);
    private @Nullable Process watcher;
    private boolean closed;

    private UndoScript(@Nullable Path runDir) {
        this.runDir = runDir;
    }

    /** Runs what an earlier agent left, and starts anew. The caller must own the directory. */
    public static UndoScript open(Path runDir) throws IOException {
        runLeftovers(runDir);
        return new UndoScript(runDir);
    }

    public static void runLeftovers(Path runDir) throws IOException {
        for (When when : When.values()) {
            run(runDir.resolve(when.fileName));
        }
        Files.deleteIfExists(runDir.resolve(DRAFT));
    }

    private static void run(Path script) throws IOException {
        if (Files.exists(script)) {
            awaitEnd(startShell(RUN, script));
        }
    }

    private static void awaitEnd(Process shell) {
        shell.onExit().completeOnTimeout(shell, 10, TimeUnit.SECONDS).join();
    }

    /** In a session of its own, so that a signal to the agent's process group misses it. */
    private static Process startShell(String commands, Path script) throws IOException {
        return new ProcessBuilder(
                        "setsid",
                        "/bin/sh",
                        "-c",
                        commands,
                        "undo",
                        script.toAbsolutePath().toString())
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .start();
    }

    /** Replaces the steps of one part of the agent. It writes nothing if they are as before. */
    public synchronized void set(When when, String part, List<Step> steps) {
        if (runDir == null || closed) {
            return;
        }
        Map<String, List<Step>> parts = stepsByPart.getOrDefault(when, Map.of());
        try {
            if (!steps.equals(parts.getOrDefault(part, List.of()))) {
                Map<String, List<Step>> next = new TreeMap<>(parts);
                next.compute(part, (unused, earlier) -> steps.isEmpty() ? null : List.copyOf(steps));
                save(runDir.resolve(when.fileName), next.values());
                stepsByPart.put(when, next);
            }
            if (when == When.DEATH && !steps.isEmpty() && (watcher == null || !watcher.isAlive())) {
                watcher = startShell(RUN_AT_END_OF_INPUT, runDir.resolve(when.fileName));
            }
        } catch (IOException e) {
            throw Failure.failed("cannot record how to undo a limit on batch: " + Failure.describe(e));
        }
    }

    private static void save(Path script, Collection<List<Step>> parts) throws IOException {
        if (parts.isEmpty()) {
            Files.deleteIfExists(script);
            return;
        }
        var text = new StringBuilder(PRELUDE.formatted(Procfs.bootId()));
        parts.forEach(steps -> steps.forEach(step -> text.append(step.line()).append('\n')));
        Path draft = script.resolveSibling(DRAFT);
        Files.deleteIfExists(draft);
        Files.createFile(draft, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
        Files.writeString(draft, text.append("exit 0\n"));
        Files.move(draft, script, StandardCopyOption.ATOMIC_MOVE);
    }

    /** Runs the script, in case the agent's orderly end has missed something. */
    @Override
    public synchronized void close() throws IOException {
        closed = true;
        if (watcher != null) {
            watcher.getOutputStream().close();
            awaitEnd(watcher);
        }
        if (runDir != null) {
            run(runDir.resolve(When.DEATH.fileName));
        }
    }
}
