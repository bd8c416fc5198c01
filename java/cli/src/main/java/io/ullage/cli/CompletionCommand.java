package io.ullage.cli;

import picocli.AutoComplete;
import picocli.CommandLine.Command;

@Command(description = "Print the completion script for bash or zsh.")
final class CompletionCommand extends Subcommand {
    @Override
    public Integer call() {
        System.out.print(AutoComplete.bash("ullage", spec.root().commandLine()));
        return 0;
    }
}
