package io.ullage.cli;

import io.ullage.cli.client.AgentClient;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** A command below {@code ullage}. It returns its exit status. */
abstract class Subcommand implements Callable<Integer> {
    @Spec
    CommandSpec spec;

    final GlobalOptions globals() {
        return (GlobalOptions) spec.root().userObject();
    }

    final AgentClient connect() {
        return new AgentClient(globals().agentDir());
    }

    /** Prints a result in the form that {@code --output} asks for. */
    final void print(Object result, Supplier<String> text) {
        globals().output.print(result, text);
    }
}
