package io.ullage.bench;

import io.ullage.harness.MemoryLoad;
import io.ullage.harness.Sandbox;
import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;

/** A standing backlog of {@code ullage batch} jobs. Whatever happens to the agent, each must succeed in the end. */
final class SoakQueue {
    /** The soak's other workloads do not begin with this. */
    private static final String PREFIX = "job-";

    private static final int DEPTH = 4;
    private static final Duration DRAINING = Duration.ofSeconds(60);

    private final Sandbox box;
    private final Findings findings;
    private final Map<String, Process> launchers = new HashMap<>();
    private boolean open;
    private int submitted;

    SoakQueue(Sandbox box, Findings findings) {
        this.box = box;
        this.findings = findings;
    }

    void open() {
        open = true;
    }

    int submitted() {
        return submitted;
    }

    /** A fault names its own job in this way too, and has ended it by the time that it is over. */
    static String jobName(String suffix) {
        return PREFIX + suffix;
    }

    static boolean isJob(String name) {
        return name.startsWith(PREFIX);
    }

    boolean hasEnded(String name) {
        Process launcher = launchers.get(name);
        return isJob(name) && (launcher == null || !launcher.isAlive());
    }

    /** Replaces the jobs that have ended. */
    void step() throws IOException {
        collect();
        while (open && launchers.size() < DEPTH) {
            String name = jobName(Integer.toString(submitted++));
            ProcessBuilder command = box.command(Sandbox.LAUNCHER, "batch", "--name", name, "--retries", "100", "--");
            command.command().addAll(MemoryLoad.command("heap 80", "sleep 2", "verify"));
            launchers.put(
                    name,
                    box.start(command.redirectInput(ProcessBuilder.Redirect.DISCARD.file())
                            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                            .redirectError(ProcessBuilder.Redirect.appendTo(
                                    box.agentLog().toFile()))));
        }
    }

    /** Submits no more, and waits for the rest. */
    void drain() {
        open = false;
        Polling.until(DRAINING, () -> launchers.values().stream().noneMatch(Process::isAlive));
        collect();
        launchers.forEach((name, launcher) -> {
            findings.add(Target.JOBS_UNFINISHED, name + " does not end");
            launcher.destroyForcibly();
        });
        launchers.clear();
    }

    private void collect() {
        launchers.entrySet().removeIf(job -> {
            boolean hasEnded = !job.getValue().isAlive();
            if (hasEnded && job.getValue().exitValue() != 0) {
                findings.add(
                        Target.JOBS_UNFINISHED,
                        job.getKey() + " ended with status " + job.getValue().exitValue());
            }
            return hasEnded;
        });
    }
}
