package io.ullage.cli;

import com.google.common.base.Suppliers;
import io.ullage.agent.launch.LaunchOptions;
import io.ullage.core.failure.Failure;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import picocli.CommandLine;

/** Reads the options that a launcher has sent to the agent. */
public final class LaunchParser implements LaunchOptions.Parser {
    private final Supplier<CommandLine> commands =
            Suppliers.memoize(() -> Main.commandLine(new GlobalOptions(), List.of("run", "batch")))::get;

    @Override
    public LaunchOptions parse(List<String> options, List<String> command) {
        String[] arguments = Stream.of(options, List.of("--"), command.subList(0, Math.min(1, command.size())))
                .flatMap(List::stream)
                .toArray(String[]::new);
        try {
            CommandLine.ParseResult parsed = commands.get().parseArgs(arguments).subcommand();
            if (parsed == null) {
                throw Failure.badInput("the launcher named neither run nor batch; reinstall Ullage");
            }
            return ((LaunchCommand) parsed.commandSpec().userObject()).options();
        } catch (CommandLine.ParameterException e) {
            throw Failure.badInput(Failure.describe(e) + "; " + Main.helpFor(e));
        }
    }
}
