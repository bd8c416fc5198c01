package io.ullage.formats.settings;

import io.ullage.core.failure.Failure;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * A YAML mapping whose errors name the file, the line and the field. It learns its known keys by being asked for them.
 */
final class YamlMapping {
    private final String file;
    private final String prefix;
    private final Map<String, NodeTuple> entries = new LinkedHashMap<>();
    private final List<String> knownKeys = new ArrayList<>();
    private final List<YamlMapping> sections = new ArrayList<>();

    private YamlMapping(String file, String prefix, @Nullable Node node) {
        this.file = file;
        this.prefix = prefix;
        if (node == null || isNull(node)) {
            return;
        }
        if (!(node instanceof MappingNode mapping)) {
            throw error(node, prefix.replaceFirst("\\.$", ""), "expected settings in the form 'key: value'");
        }
        for (NodeTuple entry : mapping.getValue()) {
            String key = scalar(entry.getKeyNode(), prefix + "(key)");
            if (entries.put(key, entry) != null) {
                throw error(entry.getKeyNode(), prefix + key, "it is set twice; remove one");
            }
        }
    }

    static YamlMapping read(String file, InputStream bytes) {
        var options = new LoaderOptions();
        options.setMergeOnCompose(true);
        List<Node> documents = new ArrayList<>();
        try {
            new Yaml(options).composeAll(new UnicodeReader(bytes)).forEach(documents::add);
        } catch (MarkedYAMLException e) {
            throw Failure.badInput("%s:%d: not valid YAML: %s"
                    .formatted(file, e.getProblemMark().getLine() + 1, e.getProblem()));
        } catch (YAMLException e) {
            throw Failure.badInput(
                    "%s: not readable as YAML (%s); it must be a text file in UTF-8".formatted(file, e.getMessage()));
        }
        documents.removeIf(YamlMapping::isNull);
        var first = new YamlMapping(file, "", documents.isEmpty() ? null : documents.get(0));
        if (documents.size() > 1) {
            throw first.error(documents.get(1), "", "a second document starts here; merge it into the first");
        }
        return first;
    }

    YamlMapping section(String key) {
        var section = new YamlMapping(file, prefix + key + ".", find(key));
        sections.add(section);
        return section;
    }

    /** The parsed value, or empty if the key is absent or null. The parser reports bad text with a {@link Failure}. */
    <T> Optional<T> get(String key, Function<String, T> parser) {
        Node node = find(key);
        if (node == null) {
            return Optional.empty();
        }
        String text = scalar(node, prefix + key);
        try {
            return Optional.of(parser.apply(text.strip()));
        } catch (Failure e) {
            throw error(node, prefix + key, Failure.describe(e));
        }
    }

    /** Fails on any key, here or in a section, that nobody has asked for. */
    void refuseUnknownKeys() {
        refuseUnknownKeys(knownPaths().toList());
    }

    private void refuseUnknownKeys(List<String> allKnown) {
        entries.forEach((key, entry) -> {
            if (!knownKeys.contains(key)) {
                String nearest = Collections.min(
                        allKnown,
                        Comparator.comparingInt(known -> Math.min(
                                editDistance(prefix + key, known),
                                editDistance(key, known.substring(known.indexOf('.') + 1)))));
                String advice = nearest.contains(".")
                        ? nearest.replaceFirst("(.*)\\.(.*)", "'$2' under '$1:'")
                        : "'" + nearest + "'";
                throw error(entry.getKeyNode(), prefix + key, "no such setting; the nearest is " + advice);
            }
        });
        sections.forEach(section -> section.refuseUnknownKeys(allKnown));
    }

    private Stream<String> knownPaths() {
        return Stream.concat(
                knownKeys.stream().map(key -> prefix + key), sections.stream().flatMap(YamlMapping::knownPaths));
    }

    private @Nullable Node find(String key) {
        knownKeys.add(key);
        NodeTuple entry = entries.get(key);
        return entry == null || isNull(entry.getValueNode()) ? null : entry.getValueNode();
    }

    private String scalar(Node node, String field) {
        if (node instanceof ScalarNode scalar) {
            return scalar.getValue();
        }
        throw error(node, field, "expected one value, not a list or a mapping");
    }

    private static boolean isNull(Node node) {
        return node.getTag().equals(Tag.NULL);
    }

    private Failure error(Node node, String field, String problem) {
        return Failure.badInput("%s:%d: %s%s"
                .formatted(file, node.getStartMark().getLine() + 1, field.isEmpty() ? "" : field + ": ", problem));
    }

    private static int editDistance(String a, String b) {
        int[] row = IntStream.rangeClosed(0, b.length()).toArray();
        for (int i = 1; i <= a.length(); i++) {
            int diagonal = row[0]++;
            for (int j = 1; j <= b.length(); j++) {
                int replaced = diagonal + (a.regionMatches(true, i - 1, b, j - 1, 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[b.length()];
    }
}
