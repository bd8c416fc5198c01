package io.ullage.cli.demo;

import com.google.common.base.CharMatcher;
import io.ullage.core.failure.Failure;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * A service's use of CPU and memory through a day, in even steps.
 *
 * @param source where it comes from, for the reader
 */
public record DayTrace(String source, List<Step> steps) {
    private static final int MAX_STEPS = 100_000;
    private static final int STEPS_OF_FIVE_MINUTES = 288;

    /** The most of the demo's slice that the service takes. */
    static final double PEAK_SHARE = 0.7;

    private static final String PERCENT = "\"?(\\d+\\.?\\d*(?:[eE][-+]?\\d{1,2})?|\\.\\d+)%?\"?";
    private static final Pattern LINE = Pattern.compile(PERCENT + "(?:\\h*[,;]\\h*|\\h+)" + PERCENT);

    /** Each is a fraction of the slice. */
    record Step(double cpu, double memory) {}

    /** Takes lines of two percentages, under a heading or none. */
    public static DayTrace parse(String file, byte[] bytes) {
        List<String> lines = new BufferedReader(new UnicodeReader(new ByteArrayInputStream(bytes)))
                .lines()
                .map(line -> CharMatcher.whitespace().trimFrom(line.replaceFirst("#.*", "")))
                .toList();
        List<Step> steps = new ArrayList<>();
        for (int i = 0; i < lines.size(); i++) {
            Matcher line = LINE.matcher(lines.get(i));
            if (line.matches()) {
                steps.add(new Step(Double.parseDouble(line.group(1)) / 100, Double.parseDouble(line.group(2)) / 100));
            } else if (!lines.get(i).isEmpty()
                    && !(steps.isEmpty() && lines.get(i).matches("(?i)\\D*cpu\\D*mem\\D*"))) {
                throw Failure.badInput("%s:%d: expected the CPU and then the memory in percent, such as 31.5 20"
                        .formatted(file, i + 1));
            }
        }
        if (steps.size() < 2 || steps.size() > MAX_STEPS || steps.stream().allMatch(step -> step.memory() == 0)) {
            throw Failure.badInput(
                    "%s is no day; give 2 to %d lines, with some memory in use".formatted(file, MAX_STEPS));
        }
        return scaled(file, steps);
    }

    /** A quiet night, a busy afternoon, and a few bursts. */
    public static DayTrace madeUp(long seed) {
        var random = new SplittableRandom(seed);
        List<Step> steps = new ArrayList<>();
        double burst = 0;
        for (int i = 0; i < STEPS_OF_FIVE_MINUTES; i++) {
            double daylight = Math.pow(Math.sin(Math.PI * i / STEPS_OF_FIVE_MINUTES), 4);
            burst = random.nextInt(60) == 0 ? random.nextDouble(0.5, 1) : burst * 0.7;
            steps.add(new Step(
                    0.1 + 0.15 * daylight + 0.15 * burst + random.nextDouble(0.03),
                    0.2 + 0.15 * daylight + 0.25 * burst));
        }
        return scaled("a day that is made up from the seed " + seed, steps);
    }

    /** Memory is scaled to the peak share. CPU stays as it is, unless it would pass that. */
    private static DayTrace scaled(String source, List<Step> steps) {
        double cpu = Math.min(
                1, PEAK_SHARE / steps.stream().mapToDouble(Step::cpu).max().orElseThrow());
        double memory =
                PEAK_SHARE / steps.stream().mapToDouble(Step::memory).max().orElseThrow();
        return new DayTrace(
                source,
                steps.stream()
                        .map(step -> new Step(step.cpu() * cpu, step.memory() * memory))
                        .toList());
    }
}
