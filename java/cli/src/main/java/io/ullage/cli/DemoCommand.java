package io.ullage.cli;

import io.ullage.cli.demo.Arm;
import io.ullage.cli.demo.Comparison;
import io.ullage.cli.demo.DayComparison;
import io.ullage.cli.demo.DayText;
import io.ullage.cli.demo.DayTrace;
import io.ullage.cli.demo.DemoText;
import io.ullage.core.failure.Failure;
import java.io.IOException;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(description = "Run a real service and real batch work under each arrangement, and compare them.")
final class DemoCommand extends Subcommand {
    private static final int USUAL_SECONDS = 55;

    @Option(
            names = "--scenario",
            paramLabel = "NAME",
            description =
                    "cpu (the default): bursts in the service. memory: the service grows into what batch has borrowed. network: batch floods the service's link. disk: batch streams from the service's disk. day: a backlog of jobs beside a whole day of the service.")
    private Comparison.Subject scenario = Comparison.Subject.CPU;

    @Option(
            names = "--seconds",
            paramLabel = "N",
            description = "About how long to measure (default: 55, and 440 for a day).")
    private @Nullable Integer seconds;

    @Option(
            names = "--trace",
            paramLabel = "FILE",
            description = "The day, as lines of CPU and memory use in percent (default: one is made up).")
    private @Nullable String trace;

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
        boolean isDay = scenario == Comparison.Subject.DAY;
        int length = Objects.requireNonNullElse(seconds, isDay ? DayComparison.USUAL_SECONDS : USUAL_SECONDS);
        if (length < 1 || length > 3600 || (rounds != null && (rounds < 1 || rounds > 1000))) {
            throw Failure.badInput("give 1 to 3600 for --seconds, and 1 to 1000 for --rounds");
        }
        if (isDay ? rounds != null : trace != null) {
            throw Failure.badInput(
                    "--trace goes only with --scenario day, and --rounds only with the others; leave one out");
        }
        if (isDay && playDay(Duration.ofSeconds(length))) {
            return 0;
        }
        Comparison.Result result = Comparison.run(
                scenario,
                rivals,
                globals().settings(),
                Duration.ofSeconds(Objects.requireNonNullElse(seconds, USUAL_SECONDS)),
                rounds);
        print(result, () -> DemoText.of(result));
        return 0;
    }

    /** Returns false where it cannot be played. The comparison that stands in for it says why. */
    private boolean playDay(Duration length) throws IOException {
        DayTrace day =
                trace == null ? DayTrace.madeUp(1) : DayTrace.parse(InputFiles.nameOf(trace), InputFiles.read(trace));
        Optional<DayComparison.Result> played =
                DayComparison.run(day, rivals, globals().settings(), length);
        played.ifPresent(result -> print(result, () -> DayText.of(result)));
        return played.isPresent();
    }
}
