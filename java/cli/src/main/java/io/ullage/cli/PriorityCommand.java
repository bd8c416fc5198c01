package io.ullage.cli;

import io.ullage.api.v1.SetPriorityRequest;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
        description =
                "Change the priority of a job that waits or runs. Members of the batch group may only lower theirs.")
final class PriorityCommand extends Subcommand {
    record View(String job, int priority) {}

    @Parameters(index = "0", paramLabel = "NAME", description = "A name, or NAMESPACE/NAME.")
    private String name;

    @Parameters(
            index = "1",
            paramLabel = "N",
            description = "The highest starts first, and the lowest is killed first.")
    private int priority;

    @Override
    public Integer call() {
        try (var client = connect()) {
            String changed = client.jobs(stub -> stub.setPriority(SetPriorityRequest.newBuilder()
                            .setName(name)
                            .setPriority(priority)
                            .build()))
                    .getNames(0);
            print(new View(changed, priority), () -> changed + " has priority " + priority + "\n");
        }
        return 0;
    }
}
