package io.ullage.cli;

import io.ullage.agent.state.EventLog;
import io.ullage.agent.state.StateStore;
import io.ullage.cli.client.AgentClient;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Event;
import io.ullage.formats.state.LogFormat;
import java.util.List;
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

    /** Returns the decision log on disk if the failure is that no agent answers, and otherwise throws that. */
    final List<Event> storedEvents(Failure failure) {
        return stored(EventLog.fileIn(globals().stateDir()), failure).records();
    }

    /** Returns what the last agent wrote to a log, likewise. */
    final <T> LogFormat.Contents<T> stored(StateStore.Log<T> file, Failure failure) {
        if (!AgentClient.isNoAgent(failure)) {
            throw failure;
        }
        LogFormat.Contents<T> log = file.read();
        if (log.bootId() == null && log.records().isEmpty()) {
            throw failure;
        }
        Terminal.warn("no agent answers, so this is from its log in "
                + globals().stateDir() + (log.damaged() ? ", less some damaged lines" : ""));
        return log;
    }
}
