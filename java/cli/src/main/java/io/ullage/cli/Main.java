package io.ullage.cli;

import io.ullage.agent.NodeAgent;
import io.ullage.agent.queue.Launcher;
import io.ullage.agent.threads.Worker;
import io.ullage.agent.transport.Version;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Durations;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import picocli.CommandLine;
import picocli.CommandLine.ParameterException;

/** Finds the command, runs it, and turns its failure into a message and an exit status. */
public final class Main {
    private static final List<String> COMMANDS = List.of(
            "demo",
            "doctor",
            "serve",
            "batch",
            "jobs",
            "priority",
            "run",
            "apply",
            "delete",
            "get",
            "top",
            "explain",
            "events",
            "plan",
            "topology",
            "sample",
            "checkpoint",
            "pressure",
            "record",
            "replay",
            "pause",
            "resume",
            "restore",
            "cluster",
            "scheduler",
            "controller",
            "roll-out",
            "completion");

    private static final List<String> CLIENTS =
            List.of("jobs", "priority", "apply", "delete", "get", "explain", "events");

    private Main() {}

    public static void main(String[] args) {
        System.exit(execute(args.length == 0 ? new String[] {"--help"} : args));
    }

    private static int execute(String[] args) {

        // Reading a command's annotations takes time, so only those that the arguments mention are set up.
        List<String> mentioned =
                COMMANDS.stream().filter(List.of(args)::contains).toList();
        // Loading the libraries takes as long as that, so another CPU does it meanwhile.
        CompletableFuture<Void> loaded =
                CompletableFuture.runAsync(() -> loadLibraries(mentioned), Worker::startDaemon);
        var globals = new GlobalOptions();
        CommandLine root =
                commandLine(globals, mentioned.isEmpty() || mentioned.contains("completion") ? COMMANDS : mentioned);
        root.getCommandSpec().version("ullage " + Version.describe());
        root.setExecutionStrategy(parsed -> {
            loaded.join();
            return new CommandLine.RunLast().execute(parsed);
        });
        root.setParameterExceptionHandler((error, unused) -> statusOf(error.getCommandLine(), usageError(error)));
        root.setExecutionExceptionHandler(
                (error, command, parsed) -> statusOf(command, failure(error, globals.verbose)));
        return root.execute(args);
    }

    static CommandLine commandLine(GlobalOptions globals, List<String> names) {
        var root = new CommandLine(globals);
        names.forEach(name -> root.addSubcommand(name, command(name, globals)));
        root.setExpandAtFiles(false).setCaseInsensitiveEnumValuesAllowed(true).setUsageHelpWidth(100);
        root.registerConverter(Duration.class, Main::duration);
        root.getSubcommands()
                .values()
                .forEach(command -> command.setStopAtPositional(command.getCommand() instanceof LaunchCommand));
        return root;
    }

    /** A command that has its job's status must not fail with one that a job would. */
    private static int statusOf(CommandLine command, int status) {
        return command.getCommand() instanceof LaunchCommand ? Launcher.EXIT_REFUSED : status;
    }

    static String helpFor(ParameterException error) {
        return "see '" + error.getCommandLine().getCommandSpec().qualifiedName() + " --help'";
    }

    private static void loadLibraries(List<String> commands) {
        if (!Collections.disjoint(commands, CLIENTS)) {
            AgentClient.loadClasses();
        } else if (commands.contains("serve")) {
            NodeAgent.loadClasses();
        }
    }

    private static Object command(String name, GlobalOptions globals) {
        return switch (name) {
            case "demo" -> new DemoCommand();
            case "doctor" -> new DoctorCommand();
            case "serve" -> new ServeCommand();
            case "run" -> new RunCommand();
            case "batch" -> new BatchCommand();
            case "jobs" -> new JobsCommand();
            case "priority" -> new PriorityCommand();
            case "apply" -> new ApplyCommand();
            case "delete" -> new DeleteCommand();
            case "explain" -> new ExplainCommand();
            case "plan" -> new PlanCommand();
            case "checkpoint" -> new CheckpointCommand(globals);
            case "pressure" -> new PressureCommand();
            case "record" -> new RecordCommand();
            case "replay" -> new ReplayCommand();
            case "pause" -> new PauseCommand.Pause();
            case "resume" -> new PauseCommand.Resume();
            case "scheduler" -> new SchedulerCommand();
            case "cluster" -> new ClusterCommand();
            case "controller" -> new ControllerCommand();
            case "roll-out" -> new RollOutCommand();
            case "completion" -> new CompletionCommand();
            case "get" -> new GetCommand();
            case "top" -> new TopCommand();
            case "events" -> new EventsCommand();
            case "topology" -> new TopologyCommand();
            case "sample" -> new SampleCommand();
            case "restore" -> new RestoreCommand();
            default -> throw new IllegalArgumentException("no command is named " + name);
        };
    }

    private static Duration duration(String text) {
        try {
            return Durations.parse(text);
        } catch (Failure e) {
            throw new CommandLine.TypeConversionException(e.getMessage());
        }
    }

    private static int usageError(ParameterException error) {
        Terminal.warn(Failure.describe(error));
        CommandLine.UnmatchedArgumentException.printSuggestions(error, System.err);
        Terminal.warn(helpFor(error));
        return 2;
    }

    private static int failure(Exception error, boolean verbose) {
        Terminal.warn(Failure.describe(error));
        if (verbose) {
            error.printStackTrace();
        }
        if (!(error instanceof Failure failure)) {
            return 1;
        }
        return switch (failure.kind()) {
            case FAILED -> 1;
            case BAD_INPUT -> 2;
            case MACHINE_LACKS -> 3;
        };
    }
}
