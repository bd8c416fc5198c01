package io.ullage.cli;

import io.ullage.agent.launch.LaunchOptions;
import io.ullage.core.failure.Failure;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        description = "Admit a command, then become it. Exits with its status, or 125 if it could not be admitted.",
        showEndOfOptionsDelimiterInUsageHelp = true)
final class RunCommand extends LaunchCommand {
    @Option(
            names = "--qos",
            paramLabel = "LEVEL",
            description = "shared (the default); dedicated, for CPUs of its own; reclaimed, for batch work; or system.")
    private String level = Level.SHARED.label();

    @Option(
            names = "--pool",
            paramLabel = "NAME",
            description = "The share pool of a shared workload (default: share).")
    private String pool = ColocationOptions.DEFAULT_POOL;

    @Option(
            names = "--pod",
            paramLabel = "NAME",
            description = "Run in a pod that was applied, which decides all the rest.")
    private @Nullable String podName;

    @Option(
            names = "--container",
            paramLabel = "NAME",
            description = "Which of its containers (default: the first app container).")
    private String containerName = "";

    @Option(names = "--wait", paramLabel = "D", description = "How long to wait for room, or for the agent.")
    private Duration timeout = Duration.ZERO;

    @Override
    LaunchOptions options() {
        if (podName != null) {
            refuseWith(
                    "--pod",
                    "set it in the pod's manifest",
                    "--qos",
                    "--name",
                    "--namespace",
                    "--cpu",
                    "--memory",
                    "--cpu-limit",
                    "--memory-limit",
                    "--bandwidth",
                    "--resource",
                    "--pool",
                    "--priority",
                    "--grace");
        } else if (!containerName.isEmpty()) {
            throw Failure.badInput("--container names a part of an applied pod; add --pod");
        }
        requireCommand();
        return new LaunchOptions(
                JobIdentity.Kind.RUN,
                pod(Level.labelled(level), pool),
                name != null,
                !timeout.isZero(),
                0,
                podName,
                containerName,
                null);
    }
}
