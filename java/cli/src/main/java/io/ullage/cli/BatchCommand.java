package io.ullage.cli;

import io.ullage.agent.launch.LaunchOptions;
import io.ullage.core.failure.Failure;
import io.ullage.core.job.JobIdentity;
import io.ullage.core.quantity.Durations;
import io.ullage.core.workload.ColocationOptions;
import io.ullage.core.workload.Level;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        description = {
            "Queue a command as batch work, and run it when there is room.",
            "Exits with its status; 75 if Ullage ended it or the deadline passed; or 125 if it was refused."
        },
        showEndOfOptionsDelimiterInUsageHelp = true)
final class BatchCommand extends LaunchCommand {
    private static final Pattern TIME_OF_DAY = Pattern.compile("([01]?\\d|2[0-3]):[0-5]\\d");

    @Option(
            names = "--retries",
            paramLabel = "N",
            description = "How many times to queue it again after an eviction (default: 0).")
    private int retries;

    @Option(
            names = "--deadline",
            paramLabel = "D|HH:MM",
            description = "End it, waiting or running, after this long or at this time of day.")
    private @Nullable String deadline;

    @Option(names = "--detach", arity = "0", description = "Return once it is queued, and let it outlast the terminal.")
    @SuppressWarnings("UnusedVariable") // The launcher acts on it.
    private boolean detach;

    @Option(names = "--pid", paramLabel = "PID", description = "Make a running process batch, with its descendants.")
    private @Nullable Integer pid;

    @Override
    LaunchOptions options() {
        if (retries < 0) {
            throw Failure.badInput("--retries is negative; give 0 or more");
        }
        if (deadline != null && !deadline.contains(":")) {
            Durations.parse(deadline);
        } else if (deadline != null && !TIME_OF_DAY.matcher(deadline).matches()) {
            throw Failure.badInput(
                    "'" + deadline + "' is not a time of day; give one such as 06:30, or a duration such as 8h");
        }
        if (pid == null) {
            requireCommand();
        } else if (!command.isEmpty()) {
            throw Failure.badInput("--pid takes a process that runs already; leave out the command");
        } else {
            refuseWith("--pid", "it needs a command that Ullage starts", "--retries", "--deadline", "--detach");
        }
        return new LaunchOptions(
                pid == null ? JobIdentity.Kind.BATCH : JobIdentity.Kind.RUN,
                pod(Level.RECLAIMED, ColocationOptions.DEFAULT_POOL),
                name != null,
                pid == null,
                retries,
                null,
                "",
                pid);
    }
}
