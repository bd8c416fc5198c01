package io.ullage.formats.yaml;

import io.ullage.core.failure.Failure;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.DumperOptions;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.nodes.CollectionNode;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;

/**
 * A YAML mapping whose errors name the file, the line and the field. It learns its known keys by being asked for them.
 */
public final class YamlMapping {
    /** No known key is longer, and the distance costs the product of the lengths. */
    private static final int COMPARED_CHARS = 64;

    private final String file;
    private final String prefix;
    private final int line;
    private final @Nullable Node node;
    private final Map<String, NodeTuple> entries = new LinkedHashMap<>();
    private final Set<String> knownKeys = new LinkedHashSet<>();
    private final List<YamlMapping> sections = new ArrayList<>();

    private YamlMapping(String file, String prefix, @Nullable Node node, int parentLine) {
        line = node == null ? parentLine : node.getStartMark().getLine() + 1;
        this.file = file;
        this.node = node;
        this.prefix = prefix;
        if (node == null || isNull(node)) {
            return;
        }
        if (!(node instanceof MappingNode mapping)) {
            boolean pasted = node instanceof ScalarNode text && text.getValue().indexOf(Documents.NO_BREAK_SPACE) >= 0;
            throw error("expected settings in the form 'key: value'"
                    + (pasted ? "; there is a no-break space here, so try a plain one" : ""));
        }
        for (NodeTuple entry : mapping.getValue()) {
            String key = scalar(entry.getKeyNode(), prefix + "(key)");
            if (key.indexOf(Documents.NO_BREAK_SPACE) == 0) {
                throw error(entry.getKeyNode(), prefix + key, "it is indented with no-break spaces; use plain ones");
            }
            if (entries.put(key, entry) != null) {
                throw error(entry.getKeyNode(), prefix + key, "it is set twice; remove one");
            }
        }
    }

    /** A small file of one document, or none. */
    public static YamlMapping read(String file, InputStream bytes) {
        List<YamlMapping> documents = readSmall(file, bytes);
        if (documents.size() > 1) {
            throw documents.get(1).error("a second document starts here; merge it into the first");
        }
        return documents.isEmpty() ? new YamlMapping(file, "", null, 1) : documents.get(0);
    }

    /** Every document of a small file that is not empty. */
    public static List<YamlMapping> readSmall(String file, InputStream bytes) {
        return readAll(file, bytes, Documents.SMALL);
    }

    /** Every document that is not empty. The file may be larger than the agent has room for. */
    public static List<YamlMapping> readAll(String file, InputStream bytes) {
        return readAll(file, bytes, Documents.LARGE);
    }

    private static List<YamlMapping> readAll(String file, InputStream bytes, Documents.Size most) {
        return Documents.read(file, bytes, most).stream()
                .filter(node -> !isNull(node))
                .map(node -> new YamlMapping(file, "", node, 1))
                .toList();
    }

    /** Texts that have been parsed already, to be read and judged as a file's would be. */
    public static YamlMapping of(String source, Map<String, String> texts) {
        var start = new Mark(source, 0, 0, 0, new int[0], 0);
        Function<String, Node> quoted =
                text -> new ScalarNode(Tag.STR, text, start, start, DumperOptions.ScalarStyle.DOUBLE_QUOTED);
        List<NodeTuple> pairs = texts.entrySet().stream()
                .map(entry -> new NodeTuple(quoted.apply(entry.getKey()), quoted.apply(entry.getValue())))
                .toList();
        return new YamlMapping(
                source, "", new MappingNode(Tag.MAP, true, pairs, start, start, DumperOptions.FlowStyle.FLOW), 1);
    }

    /** An absent one is empty. */
    public YamlMapping section(String key) {
        return adopt(prefix + key, find(key));
    }

    /** A section whose keys are not judged together with this mapping's. */
    public YamlMapping detached(String key) {
        return new YamlMapping(file, prefix + key + ".", find(key), line);
    }

    /** This mapping again. What is read through the copy does not become a known key here. */
    public YamlMapping unchecked() {
        return new YamlMapping(file, prefix, node, line);
    }

    /** The mappings of a list. */
    public List<YamlMapping> sections(String key) {
        List<Node> items = items(key);
        return IntStream.range(0, items.size())
                .mapToObj(i -> adopt(prefix + key + "[" + i + "]", items.get(i)))
                .toList();
    }

    private YamlMapping adopt(String field, @Nullable Node node) {
        var section = new YamlMapping(file, field + ".", node, line);
        sections.add(section);
        return section;
    }

    private List<Node> items(String key) {
        Node node = find(key);
        if (node == null || node instanceof SequenceNode) {
            return node == null ? List.of() : ((SequenceNode) node).getValue();
        }
        throw error(node, prefix + key, "expected a list; start each item with '- '");
    }

    public boolean has(String key) {
        return find(key) != null;
    }

    /** Whether the key has more than an empty text, list or mapping. */
    public boolean isFilled(String key) {
        Node value = find(key);
        return value instanceof ScalarNode scalar
                ? !scalar.getValue().isEmpty()
                : value instanceof CollectionNode<?> collection
                        && !collection.getValue().isEmpty();
    }

    public Set<String> keys() {
        return Collections.unmodifiableSet(entries.keySet());
    }

    public <T> Optional<List<T>> getList(String key, Function<String, T> parser) {
        return has(key)
                ? Optional.of(items(key).stream()
                        .map(item -> parse(item, key, parser))
                        .toList())
                : Optional.empty();
    }

    /** Goes through a mapping whose keys are the user's to choose. */
    public <T> T fold(T start, Directory<T> next) {
        T result = start;
        for (String key : entries.keySet()) {
            T soFar = result;
            result = get(key, text -> next.apply(soFar, key, text)).orElse(soFar);
        }
        return result;
    }

    /** Takes in one entry. */
    public interface Directory<T> {
        T apply(T soFar, String key, String text);
    }

    /** Makes something of values that were read earlier. A {@link Failure} is put down to this mapping. */
    public <T> T checked(Supplier<T> make) {
        try {
            return make.get();
        } catch (Failure e) {
            throw error(Failure.describe(e));
        }
    }

    /** The parsed value, or empty if the key is absent or null. The parser reports bad text with a {@link Failure}. */
    public <T> Optional<T> get(String key, Function<String, T> parser) {
        return Optional.ofNullable(find(key)).map(node -> parse(node, key, parser));
    }

    public <T> T get(String key, Function<String, T> parser, T otherwise) {
        return get(key, parser).orElse(otherwise);
    }

    public <T> T require(String key, Function<String, T> parser) {
        return get(key, parser).orElseThrow(() -> error(key, "it is missing; add it"));
    }

    private <T> T parse(Node node, String key, Function<String, T> parser) {
        String text = scalar(node, prefix + key);
        try {
            return parser.apply(text.strip());
        } catch (Failure e) {
            throw error(node, prefix + key, Failure.describe(e));
        }
    }

    /** For someone else's format, of which only a part is read: fails on a key that is all but one of that part. */
    public void refuseNearMisses() {
        for (String key : entries.keySet()) {
            for (String known : knownKeys.contains(key) ? Set.<String>of() : knownKeys) {
                int near = known.length() < 8 ? 1 : 2;
                if (Math.abs(key.length() - known.length()) <= near && editDistance(key, known) <= near) {
                    throw error(key, "no such field; the nearest is '" + known + "'");
                }
            }
        }
        sections.forEach(YamlMapping::refuseNearMisses);
    }

    /** Fails on any key, here or in a section, that nobody has asked for. */
    public void refuseUnknownKeys() {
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

    /** The file and the line where it starts. */
    public String place() {
        return file + ":" + line;
    }

    public Failure error(String problem) {
        return error(line, prefix.replaceFirst("\\.$", ""), problem);
    }

    public Failure error(String key, String problem) {
        NodeTuple entry = entries.get(key);
        return entry == null ? error(line, prefix + key, problem) : error(entry.getKeyNode(), prefix + key, problem);
    }

    private Failure error(Node node, String field, String problem) {
        return error(node.getStartMark().getLine() + 1, field, problem);
    }

    private Failure error(int at, String field, String problem) {
        return Failure.badInput("%s:%d: %s%s".formatted(file, at, field.isEmpty() ? "" : field + ": ", problem));
    }

    private static int editDistance(String a, String b) {
        int[] row =
                IntStream.rangeClosed(0, Math.min(b.length(), COMPARED_CHARS)).toArray();
        for (int i = 1; i <= Math.min(a.length(), COMPARED_CHARS); i++) {
            int diagonal = row[0]++;
            for (int j = 1; j < row.length; j++) {
                int replaced = diagonal + (a.regionMatches(true, i - 1, b, j - 1, 1) ? 0 : 1);
                diagonal = row[j];
                row[j] = Math.min(replaced, Math.min(row[j], row[j - 1]) + 1);
            }
        }
        return row[row.length - 1];
    }
}
