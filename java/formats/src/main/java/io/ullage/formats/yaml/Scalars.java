package io.ullage.formats.yaml;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Durations;
import io.ullage.core.settings.PlacementSettings;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Parsers for single values. Each failure says what would do. */
public final class Scalars {
    private Scalars() {}

    public static Duration duration(String text, String least, String most) {
        Duration duration = Durations.parse(text);
        if (duration.compareTo(Durations.parse(least)) < 0 || duration.compareTo(Durations.parse(most)) > 0) {
            throw Failure.badInput("'%s' is out of range; give %s to %s".formatted(text, least, most));
        }
        return duration;
    }

    public static int integer(String text, int least, int most) {
        // YAML versions disagree on whether a leading zero means octal.
        if (!text.matches("0|-?[1-9]\\d{0,17}") || Long.parseLong(text) < least || Long.parseLong(text) > most) {
            throw Failure.badInput(
                    "'%s' will not do; give a plain whole number from %d to %d".formatted(text, least, most));
        }
        return Integer.parseInt(text);
    }

    public static long unsigned32(String text) {
        if (!text.matches("0|[1-9]\\d{0,9}") || Long.parseLong(text) >= 1L << 32) {
            throw Failure.badInput("'" + text + "' will not do; give a plain whole number from 0 to 4294967295");
        }
        return Long.parseLong(text);
    }

    public static double decimal(String text, int most) {
        if (!text.matches("\\d{1,9}(\\.\\d*)?|\\.\\d+") || Double.parseDouble(text) > most) {
            throw Failure.badInput("'%s' will not do; give a number from 0 to %d".formatted(text, most));
        }
        return Double.parseDouble(text);
    }

    public static boolean bool(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw Failure.badInput("'" + text + "' is neither true nor false");
        };
    }

    public static String absolutePath(String text) {
        if (!text.startsWith("/") || text.contains("\0")) {
            throw Failure.badInput("'" + text + "' is not an absolute path; start it with /");
        }
        return text;
    }

    /** In any case. It gives the choice as it is spelt here. */
    public static Function<String, String> oneOf(String... choices) {
        return text -> Arrays.stream(choices)
                .filter(text::equalsIgnoreCase)
                .findFirst()
                .orElseThrow(() ->
                        Failure.badInput("'" + text + "' will not do; choose from " + String.join(", ", choices)));
    }

    public static <E extends Enum<E>> Function<String, E> oneOf(E[] choices) {
        List<String> labels =
                Arrays.stream(choices).map(PlacementSettings::label).toList();
        return oneOf(labels.toArray(String[]::new)).andThen(label -> choices[labels.indexOf(label)]);
    }
}
