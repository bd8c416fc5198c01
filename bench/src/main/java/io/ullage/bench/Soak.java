package io.ullage.bench;

import static java.util.Objects.requireNonNull;

import io.ullage.bench.Target.Figure;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.harness.Sandbox;
import io.ullage.harness.ScratchCgroup;
import io.ullage.harness.StateDisk;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.agrona.CloseHelper;
import org.jspecify.annotations.Nullable;

/** An agent with its state on a small disk and its workloads churning: what the soak and the kills have in common. */
final class Soak implements AutoCloseable {
    private static final long CALM_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final long RUSH_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(20);

    final long seed = setting("SOAK_SEED", 1);
    final SplittableRandom random = new SplittableRandom(seed);
    final Findings findings = new Findings();
    final int metricsPort = Sandbox.freePort();
    final Sandbox box = new Sandbox(ScratchCgroup.create());
    final Churn churn = new Churn(box, random.split());
    final SoakQueue queue = new SoakQueue(box, findings);
    final SoakInvariants audit = new SoakInvariants(box, churn, queue, findings);
    final StateDisk disk;

    /** A run is long enough to be interrupted, and must not leave a mount behind then. */
    private final Thread tidying = new Thread(this::tidy);

    private final long startNs = System.nanoTime();
    private final double startCpuSeconds = spentCpuSeconds();
    private @Nullable Process agent;
    private String sweeps = "";

    Soak() throws IOException {
        Runtime.getRuntime().addShutdownHook(tidying);
        box.configure("cpuManagerReconcilePeriod: 1s");
        disk = box.mountStateDisk();
    }

    static long setting(String variable, long usual) {
        return Long.parseLong(Objects.requireNonNullElse(System.getenv(variable), Long.toString(usual)));
    }

    Duration elapsed() {
        return Duration.ofNanos(System.nanoTime() - startNs);
    }

    /** Those of this process and of its children that have ended, so not yet those of a running agent. */
    double cpuSeconds() {
        return spentCpuSeconds() - startCpuSeconds;
    }

    private static double spentCpuSeconds() {
        // utime, stime, cutime and cstime.
        return KernelFiles.readWords(Procfs.of(Procfs.ownPid()).resolve("stat")).subList(13, 17).stream()
                        .mapToLong(Long::parseLong)
                        .sum()
                / 100.0;
    }

    Process agent() {
        return requireNonNull(agent);
    }

    void launch() throws IOException {
        agent = box.launch(box.serveCommand("--metrics", "127.0.0.1:" + metricsPort));
    }

    void serve() throws IOException {
        launch();
        if (!box.comesUp(agent())) {
            throw Failure.failed("the agent did not start");
        }
        churn.reconnect();
    }

    void kill() {
        if (agent().destroyForcibly().onExit().join().exitValue() != 128 + 9) {
            findings.mishandled("the agent had ended by itself");
        }
        churn.awaitReplies();
    }

    /** Kills the agent while requests are on their way. */
    void killInARush() throws IOException {
        for (int left = random.nextInt(1, 12); left > 0; left--) {
            churn.step();
            LockSupport.parkNanos(random.nextLong(RUSH_PAUSE_NS));
        }
        kill();
    }

    /** Four requests a second. */
    void churnFor(Duration length) throws IOException {
        for (long leftNs = length.toNanos(); leftNs > 0; leftNs -= CALM_PAUSE_NS) {
            churn.step();
            queue.step();
            LockSupport.parkNanos(CALM_PAUSE_NS);
        }
    }

    /** Sends requests quickly until the agent refuses one, as it must. */
    void rushUntilRefused() throws IOException {
        int before = churn.refused.get();
        for (int left = 250; left > 0 && churn.refused.get() == before; left--) {
            churn.step();
            LockSupport.parkNanos(RUSH_PAUSE_NS);
        }
        if (churn.refused.get() == before) {
            findings.mishandled("nothing was refused");
        }
    }

    void expect(String otherwise, BooleanSupplier condition) {
        if (!SoakInvariants.recovers(condition)) {
            findings.mishandled(otherwise);
        }
    }

    boolean isHealthy() {
        return !fetch("/healthz").isEmpty();
    }

    private String fetch(String path) {
        try {
            return Sandbox.fetch(metricsPort, path);
        } catch (IOException unwell) {
            return "";
        }
    }

    void verify() {
        audit.afterFault();
        expect("/healthz fails", this::isHealthy);
        expect("the sampler has stopped", this::hasSwept);
    }

    /** Since it was last asked. */
    private boolean hasSwept() {
        String before = sweeps;
        sweeps = fetch("/metrics")
                .lines()
                .filter(line -> line.startsWith("ullage_sampler_sweeps_total"))
                .map(line -> agent().pid() + line)
                .findFirst()
                .orElse(before);
        return !sweeps.equals(before);
    }

    void restore() throws IOException {
        findings.enter("restore");
        Sandbox.Outcome outcome = box.ullage("restore", "--release");
        if (outcome.status() != 0) {
            findings.add(Target.LEFT_BY_RESTORE, "it failed: " + outcome.err());
        }
        audit.afterRestore();
    }

    List<Figure> figures(String faults) {
        double seconds = elapsed().toMillis() / 1e3;
        return List.of(
                findings.count(
                        Target.PROMISES_BROKEN,
                        "of %s and %s; seed %d".formatted(churn.acknowledged, churn.refused, seed)),
                findings.count(Target.PROTECTED_KILLED, "of " + churn.protectedProcesses),
                findings.count(Target.FAULTS_MISHANDLED, faults),
                findings.count(Target.LEFT_BY_RESTORE, "cgroups, files, and changes to processes"),
                Target.SOAK_CPU.measured(cpuSeconds() / seconds, "over %.0f s", seconds));
    }

    @Override
    public void close() {
        Runtime.getRuntime().removeShutdownHook(tidying);
        CloseHelper.closeAll(churn, this::tidy);
    }

    private void tidy() {
        CloseHelper.closeAll(this::keepLog, box);
    }

    private void keepLog() throws IOException {
        if (!findings.isEmpty()) {
            Path kept = Sandbox.CHECKOUT.resolve("target/soak-agent.log");
            Files.copy(box.agentLog(), kept, StandardCopyOption.REPLACE_EXISTING);
            Terminal.warn("what the agent said is in " + kept);
        }
    }
}
