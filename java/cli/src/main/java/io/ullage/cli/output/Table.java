package io.ullage.cli.output;

import com.google.common.base.Strings;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Text in aligned columns. */
public final class Table {
    private final List<List<String>> rows = new ArrayList<>();

    public Table(String... headings) {
        rows.add(List.of(headings));
    }

    /** Null and empty cells show as a dash. */
    public Table row(@Nullable Object... cells) {
        rows.add(Arrays.stream(cells)
                .map(cell -> Terminal.harmless(Objects.toString(cell, "")))
                .map(text -> text.isEmpty() ? "-" : text)
                .toList());
        return this;
    }

    @Override
    public String toString() {
        int[] widths = new int[rows.get(0).size()];
        rows.forEach(row -> Arrays.setAll(
                widths, column -> Math.max(widths[column], row.get(column).length())));
        var text = new StringBuilder();
        for (List<String> row : rows) {
            var line = new StringBuilder();
            for (int column = 0; column < widths.length; column++) {
                line.append(Strings.padEnd(row.get(column), widths[column] + 2, ' '));
            }
            text.append(line.toString().stripTrailing()).append('\n');
        }
        return text.toString();
    }

    /** Whether it has only its headings. */
    public boolean isEmpty() {
        return rows.size() == 1;
    }

    /** A map as one cell. */
    public static String pairs(Map<String, ?> map) {
        return map.entrySet().stream().map(String::valueOf).collect(Collectors.joining(","));
    }
}
