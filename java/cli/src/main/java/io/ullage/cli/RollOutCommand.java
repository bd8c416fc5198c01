package io.ullage.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.ullage.kubernetes.Uninstall;
import java.io.IOException;
import java.time.Duration;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The Helm chart's hook, by which every node is restored before an uninstall takes the agents' rights away. */
@Command(hidden = true, description = "Patch a DaemonSet, and wait until every node runs the new pod.")
final class RollOutCommand extends Subcommand {
    @Parameters(index = "0")
    private String namespace;

    @Parameters(index = "1")
    private String name;

    @Parameters(index = "2")
    private String patch;

    @Option(names = "--wait")
    private Duration timeout = Duration.ofMinutes(4);

    @Override
    public Integer call() throws IOException, InterruptedException {
        Uninstall.rollOut(namespace, name, new ObjectMapper().readTree(patch), timeout);
        return 0;
    }
}
