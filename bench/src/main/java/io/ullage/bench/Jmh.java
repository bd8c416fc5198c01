package io.ullage.bench;

import java.util.Collection;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs a class of JMH benchmarks, in forks that inherit the product's JVM options. */
final class Jmh {
    private Jmh() {}

    static Collection<RunResult> run(Class<?> benchmarks, boolean quick, UnaryOperator<ChainedOptionsBuilder> more)
            throws RunnerException {
        TimeValue iteration = TimeValue.milliseconds(quick ? 20 : 400);
        return new Runner(more.apply(new OptionsBuilder()
                                .include(Pattern.quote(benchmarks.getName()))
                                .timeUnit(TimeUnit.NANOSECONDS)
                                .forks(1)
                                .warmupIterations(quick ? 1 : 3)
                                .warmupTime(iteration)
                                .measurementIterations(quick ? 1 : 7)
                                .measurementTime(iteration)
                                .addProfiler(GCProfiler.class)
                                .shouldFailOnError(true)
                                .verbosity(VerboseMode.SILENT))
                        .build())
                .run();
    }

    static double medianNs(RunResult result) {
        return result.getPrimaryResult().getStatistics().getPercentile(50);
    }

    /** By the benchmark's name followed by the parameter's value. */
    static Map<String, Double> mediansNs(Class<?> benchmarks, String parameter, boolean quick) throws RunnerException {
        return run(benchmarks, quick, options -> options).stream()
                .collect(Collectors.toMap(
                        result -> result.getPrimaryResult().getLabel()
                                + result.getParams().getParam(parameter),
                        Jmh::medianNs));
    }
}
