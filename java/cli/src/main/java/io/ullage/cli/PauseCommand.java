package io.ullage.cli;

import io.ullage.api.v1.LendingRequest;
import io.ullage.api.v1.LendingServiceGrpc;
import io.ullage.cli.client.AgentClient;
import java.util.Map;
import picocli.CommandLine.Command;

/** {@code pause} and {@code resume}. */
abstract class PauseCommand extends Subcommand {
    @Command(description = "Hold batch work at its floor and admit no more, until resume. It outlasts a restart.")
    static final class Pause extends PauseCommand {
        Pause() {
            super(true);
        }
    }

    @Command(description = "End a pause, and lend again.")
    static final class Resume extends PauseCommand {
        Resume() {
            super(false);
        }
    }

    private final boolean pauses;

    private PauseCommand(boolean pauses) {
        this.pauses = pauses;
    }

    @Override
    public Integer call() {
        try (var client = connect()) {
            var request = LendingRequest.getDefaultInstance();
            boolean paused = client.call(channel -> {
                var stub = LendingServiceGrpc.newBlockingStub(channel).withDeadlineAfter(AgentClient.TIMEOUT);
                return (pauses ? stub.pause(request) : stub.resume(request)).getPaused();
            });
            print(
                    Map.of("paused", paused),
                    () -> paused ? "Batch is held at its floor until 'ullage resume'.\n" : "Lending.\n");
        }
        return 0;
    }
}
