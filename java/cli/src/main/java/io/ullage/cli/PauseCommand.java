package io.ullage.cli;

import io.ullage.api.v1.LendingRequest;
import io.ullage.api.v1.LendingServiceGrpc;
import io.ullage.cli.client.AgentClient;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

/** {@code pause} and {@code resume}. */
abstract class PauseCommand implements Callable<Integer> {
    @Command(description = "Hold batch work at its floor and admit no more, until resume. It outlasts a restart.")
    static final class Pause extends PauseCommand {
        Pause(GlobalOptions globals) {
            super(globals, true);
        }
    }

    @Command(description = "End a pause, and lend again.")
    static final class Resume extends PauseCommand {
        Resume(GlobalOptions globals) {
            super(globals, false);
        }
    }

    private final GlobalOptions globals;
    private final boolean pauses;

    private PauseCommand(GlobalOptions globals, boolean pauses) {
        this.globals = globals;
        this.pauses = pauses;
    }

    @Override
    public Integer call() {
        try (var client = new AgentClient(globals.agentDir())) {
            boolean paused = client.call(channel -> {
                        var stub = LendingServiceGrpc.newBlockingStub(channel).withDeadlineAfter(AgentClient.TIMEOUT);
                        return pauses
                                ? stub.pause(LendingRequest.getDefaultInstance())
                                : stub.resume(LendingRequest.getDefaultInstance());
                    })
                    .getPaused();
            globals.output.print(
                    Map.of("paused", paused),
                    () -> paused ? "Batch is held at its floor until 'ullage resume'.\n" : "Lending.\n");
        }
        return 0;
    }
}
