package io.ullage.cli;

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
            boolean paused = client.setPaused(pauses);
            print(
                    Map.of("paused", paused),
                    () -> paused ? "Batch is held at its floor until 'ullage resume'.\n" : "Lending.\n");
        }
        return 0;
    }
}
