package io.ullage.formats.prometheus;

import io.ullage.core.failure.Failure;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A metric's name and labels, as in {@code latency_seconds{path="/"}}. Values keep their escapes. */
public record PrometheusSeries(String name, Map<String, String> labels) {
    private static final Pattern SERIES = Pattern.compile("([a-zA-Z_:][\\w:]*+)\\s*+(\\{)?");
    private static final Pattern LABEL = Pattern.compile("\\s*+(\\w++)\\s*+=\\s*+\"((?:[^\"\\\\]++|\\\\.)*+)\"\\s*+,?");
    private static final Pattern LABELS_END = Pattern.compile("\\s*+}");

    /** A series, and the rest of its line. */
    record Line(PrometheusSeries series, String rest) {}

    public static PrometheusSeries parseSelector(String text) {
        return parse(text)
                .filter(line -> line.rest().isEmpty() && !line.series().labels().containsKey("le"))
                .orElseThrow(
                        () -> Failure.badInput(
                                "'" + text
                                        + "' will not do; give a histogram's name and any exact labels but le, as in latency_seconds{path=\"/\"}"))
                .series();
    }

    static Optional<Line> parse(String text) {
        Matcher next = SERIES.matcher(text);
        if (!next.lookingAt()) {
            return Optional.empty();
        }
        String name = next.group(1);
        int end = next.end();
        Map<String, String> labels = new HashMap<>();
        if (next.group(2) != null) {
            while (next.usePattern(LABEL).region(end, text.length()).lookingAt()) {
                labels.put(next.group(1), next.group(2));
                end = next.end();
            }
            if (!next.usePattern(LABELS_END).region(end, text.length()).lookingAt()) {
                return Optional.empty();
            }
            end = next.end();
        }
        return Optional.of(
                new Line(new PrometheusSeries(name, labels), text.substring(end).strip()));
    }
}
