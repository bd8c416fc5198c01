package io.ullage.core.quantity;

import io.ullage.core.failure.Failure;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Durations as Go and Kubernetes write them: {@code 50ms}, {@code 1.5s}, {@code 1h30m}. A day, {@code 1d}, is 24 hours.
 */
public final class Durations {
    private static final String PART = "(\\d{1,9}(?:\\.\\d{1,9})?)(ns|us|µs|ms|s|m|h|d)";
    private static final Duration LONGEST = Duration.ofDays(3650);

    private Durations() {}

    public static Duration parse(String text) {
        if (text.equals("0")) {
            return Duration.ZERO;
        }
        if (!text.matches("(?:" + PART + "){1,6}")) {
            throw Failure.badInput(
                    "'" + text + "' is not a duration; give a number and a unit, such as 50ms, 5s, 1h30m or 1d");
        }
        BigDecimal nanos = BigDecimal.ZERO;
        for (Matcher part = Pattern.compile(PART).matcher(text); part.find(); ) {
            nanos = nanos.add(new BigDecimal(part.group(1)).multiply(BigDecimal.valueOf(nanosIn(part.group(2)))));
        }
        if (nanos.compareTo(BigDecimal.valueOf(LONGEST.toNanos())) > 0) {
            throw Failure.badInput("'" + text + "' is more than ten years; give a shorter duration");
        }
        return Duration.ofNanos(nanos.longValue());
    }

    private static long nanosIn(String unit) {
        return switch (unit) {
            case "d" -> TimeUnit.DAYS.toNanos(1);
            case "h" -> TimeUnit.HOURS.toNanos(1);
            case "m" -> TimeUnit.MINUTES.toNanos(1);
            case "s" -> TimeUnit.SECONDS.toNanos(1);
            case "ms" -> TimeUnit.MILLISECONDS.toNanos(1);
            case "ns" -> 1;
            default -> TimeUnit.MICROSECONDS.toNanos(1);
        };
    }
}
