package io.ullage.cli;

import io.ullage.cli.demo.Arm;
import io.ullage.cli.demo.Comparison;
import io.ullage.cli.demo.DemoText;
import io.ullage.core.failure.Failure;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Run a real service and real batch work under each arrangement, and compare them.")
final class DemoCommand extends Subcommand {
    @Option(
            names = "--scenario",
            paramLabel = "NAME",
            description =
                    "cpu (the default): bursts in the service. memory: the service grows into what batch has borrowed. network: batch floods the service's link. disk: batch streams from the service's disk.")
    private Comparison.Subject scenario = Comparison.Subject.CPU;

    @Option(names = "--seconds", paramLabel = "N", description = "About how long to measure (default: 55).")
    private int seconds = 55;

    @Option(
            names = "--rounds",
            paramLabel = "N",
            description = "How many rounds to divide that into (default: as many as fit, up to 9).")
    private @Nullable Integer rounds;

    /** For the benchmarks, which spend their time on the arms that a target names. */
    @Option(names = "--rivals", split = ",", hidden = true)
    private Set<Arm> rivals = EnumSet.allOf(Arm.class);

    @Override
    public Integer call() throws IOException {
        if (seconds < 1 || seconds > 3600 || (rounds != null && (rounds < 1 || rounds > 1000))) {
            throw Failure.badInput("give 1 to 3600 for --seconds, and 1 to 1000 for --rounds");
        }
        Comparison.Result result =
                Comparison.run(scenario, rivals, globals().settings(), Duration.ofSeconds(seconds), rounds);
        print(result, () -> DemoText.of(result));
        return 0;
    }
}
