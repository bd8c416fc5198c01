package io.ullage.cli;

import io.ullage.agent.rpc.PodMessages;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.AdmitResponse;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import io.ullage.linux.process.ProcessStat;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** Admits the launcher's process, and then tells the launcher how many of its arguments to exec. */
@Command(
        description = "Admit a command, then become it. Exits with its status, or 125 if it could not be admitted.",
        showEndOfOptionsDelimiterInUsageHelp = true)
final class RunCommand implements Callable<Integer> {
    private static final Duration RETRY = Duration.ofMillis(500);

    private final Globals globals;

    @Option(
            names = "--qos",
            paramLabel = "LEVEL",
            description = "shared (the default), which is protected; or reclaimed, for batch work.")
    private String level = Level.SHARED.label();

    @Option(names = "--name", paramLabel = "NAME", description = "Its name (default: the command's, and the pid).")
    private @Nullable String name;

    @Option(names = "--cpu", paramLabel = "Q", description = "The CPUs it requests, such as 500m.")
    private @Nullable String cpu;

    @Option(names = "--memory", paramLabel = "Q", description = "The memory it requests, such as 2Gi.")
    private @Nullable String memory;

    @Option(names = "--cpu-limit", paramLabel = "Q", description = "A cap on its CPU time.")
    private @Nullable String cpuLimit;

    @Option(names = "--memory-limit", paramLabel = "Q", description = "A cap on its memory.")
    private @Nullable String memoryLimit;

    @Option(
            names = "--priority",
            paramLabel = "N",
            description = "Among batch work, the lowest is killed first (default: 0).")
    private int priority;

    @Option(
            names = "--grace",
            paramLabel = "D",
            description = "Its time between SIGTERM and SIGKILL, when there is time (default: 30s).")
    private Duration grace = Pod.DEFAULT_GRACE;

    @Option(names = "--wait", paramLabel = "D", description = "How long to wait for room, or for the agent.")
    private Duration patience = Duration.ZERO;

    @Parameters(paramLabel = "CMD", arity = "1..*", description = "The command and its arguments.")
    private List<String> command;

    RunCommand(Globals globals) {
        this.globals = globals;
    }

    @Override
    public Integer call() throws InterruptedException {
        int pid = Integer.getInteger("ullage.launcher.pid");
        var main = new Container("main", resources(cpu, memory), resources(cpuLimit, memoryLimit));
        var pod = new Pod(
                newUid(pid),
                Pod.DEFAULT_NAMESPACE,
                name == null ? nameFor(command.get(0), pid) : name,
                Level.labelled(level),
                priority,
                grace,
                List.of(main));
        AdmitResponse response = admit(AdmitRequest.newBuilder()
                .setPod(PodMessages.spec(pod))
                .setPid(pid)
                .build());
        if (response.getObserving()) {
            Terminal.tell("the agent only observes, so this command runs unconfined");
        } else if (!response.getStatus().hasCgroup() && !main.limits().amounts().isEmpty()) {
            Terminal.tell("the agent has no cgroups, so --cpu-limit and --memory-limit are not enforced");
        }
        Terminal.print("exec " + command.size() + " " + pod.uid() + "\n");
        return 0;
    }

    private AdmitResponse admit(AdmitRequest request) throws InterruptedException {
        long deadlineNs = System.nanoTime() + patience.toNanos();
        Path runDir = globals.runDir();
        boolean told = false;
        while (true) {
            String obstacle;
            try (var client = new AgentClient(runDir)) {
                AdmitResponse response = client.allocations(stub -> stub.admit(request));
                if (response.getStatus().getAdmitted()) {
                    return response;
                }
                obstacle = "refused (" + response.getStatus().getReason() + "): "
                        + response.getStatus().getMessage();
            } catch (Failure e) {
                if (e.kind() == Failure.Kind.BAD_INPUT) {
                    throw e;
                }
                obstacle = Failure.describe(e);
            }
            long leftNs = deadlineNs - System.nanoTime();
            if (leftNs <= 0 || ProcessStat.ofLiving(request.getPid()).isEmpty()) {
                throw Failure.failed(obstacle);
            }
            if (!told) {
                told = true;
                Terminal.tell("waiting: " + obstacle.replaceFirst(";.*", ""));
            }
            TimeUnit.NANOSECONDS.sleep(Math.min(leftNs, RETRY.toNanos()));
        }
    }

    private static Resources resources(@Nullable String cpu, @Nullable String memory) {
        Map<String, String> amounts = new HashMap<>();
        amounts.compute(Resources.CPU, (key, none) -> cpu);
        amounts.compute(Resources.MEMORY, (key, none) -> memory);
        return Resources.parse(amounts);
    }

    /** It need only be unique, and SecureRandom is slow to start. */
    private static String newUid(int pid) {
        var random = new SplittableRandom(System.nanoTime() ^ ((long) pid << 40));
        return new UUID(random.nextLong(), random.nextLong()).toString();
    }

    private static String nameFor(String program, int pid) {
        String stem = program.substring(program.lastIndexOf('/') + 1)
                .toLowerCase(Locale.ROOT)
                .replaceAll("[^a-z0-9]+", "-")
                .replaceAll("^-|-$", "");
        return (stem.isEmpty() ? "job" : stem.substring(0, Math.min(40, stem.length()))) + "-" + pid;
    }
}
