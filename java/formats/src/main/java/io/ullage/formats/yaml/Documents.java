package io.ullage.formats.yaml;

import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import java.io.ByteArrayInputStream;
import java.io.FilterReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.StringReader;
import java.io.StringWriter;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.composer.Composer;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.events.AliasEvent;
import org.yaml.snakeyaml.events.CollectionEndEvent;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.NodeEvent;
import org.yaml.snakeyaml.events.ScalarEvent;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.parser.Parser;
import org.yaml.snakeyaml.parser.ParserImpl;
import org.yaml.snakeyaml.reader.StreamReader;
import org.yaml.snakeyaml.reader.UnicodeReader;
import org.yaml.snakeyaml.resolver.Resolver;

/** Reads YAML within limits. It stands between the library's parser and its tree, and measures what passes. */
final class Documents implements Parser {
    /** An alias counts as all that it stands for, since that is what a reader of the tree goes through. */
    record Size(long bytes, long values) {}

    /** For what the agent reads, in its small heap. */
    static final Size SMALL = new Size(Amounts.MIB, 20_000);

    static final Size LARGE = new Size(32 * Amounts.MIB, 1_000_000);

    /** Text that is copied from a web page has it, and YAML takes it for a letter. */
    static final char NO_BREAK_SPACE = '\u00a0';

    private static final int MAX_DEPTH = 100;
    /** The library's time grows with the square of a word's length. A Secret, in Base64, has 1.4 Mi at most. */
    private static final int MAX_VALUE_CHARS = 2 << 20;

    private record Open(@Nullable String anchor, Size before) {}

    private final String file;
    private final Size most;
    private final Parser parser;
    private final Deque<Open> open = new ArrayDeque<>();
    private final Map<String, Size> anchored = new HashMap<>();
    private Size total = new Size(0, 0);
    private int line = 1;
    private int charsSinceEvent;

    private Documents(String file, String text, Size most, LoaderOptions options) {
        this.file = file;
        this.most = most;
        var measured = new FilterReader(new StringReader(text)) {
            @Override
            public int read(char[] buffer, int offset, int length) throws IOException {
                int count = super.read(buffer, offset, length);
                charsSinceEvent += count;
                if (charsSinceEvent > MAX_VALUE_CHARS) {
                    throw refusal("the next value is longer than " + Amounts.bytes(MAX_VALUE_CHARS) + "; remove it");
                }
                return count;
            }
        };
        parser = new ParserImpl(new StreamReader(measured), options);
    }

    static List<Node> read(String file, InputStream stream, Size most) {
        var options = new LoaderOptions();
        options.setMergeOnCompose(true);
        // Its own limits are for each document, and name no line.
        options.setCodePointLimit(Integer.MAX_VALUE);
        options.setMaxAliasesForCollections(Integer.MAX_VALUE);
        options.setNestingDepthLimit(Integer.MAX_VALUE);
        try {
            byte[] bytes = stream.readNBytes((int) most.bytes() + 1);
            if (bytes.length > most.bytes()) {
                throw Failure.badInput("%s is larger than %s; check that it is the right file, or make it smaller"
                        .formatted(file, Amounts.bytes(most.bytes())));
            }
            var decoded = new StringWriter(bytes.length);
            new UnicodeReader(new ByteArrayInputStream(bytes)).transferTo(decoded);
            String text = unescapeSlashes(file, decoded.toString(), most, options);
            var composer = new Composer(new Documents(file, text, most, options), new Resolver(), options);
            List<Node> documents = new ArrayList<>();
            while (composer.checkNode()) {
                documents.add(composer.getNode());
            }
            return documents;
        } catch (MarkedYAMLException e) {
            Mark mark = e.getProblemMark();
            String advice = Arrays.stream(mark.getBuffer()).anyMatch(near -> near == NO_BREAK_SPACE)
                    ? "; there is a no-break space nearby, so try a plain one"
                    : "";
            throw Failure.badInput(
                    "%s:%d: not valid YAML: %s%s".formatted(file, mark.getLine() + 1, e.getProblem(), advice));
        } catch (NumberFormatException e) { // The library lets this one out.
            throw Failure.badInput(
                    file + ": not valid YAML: an escape in double quotes is cut short, or is no character");
        } catch (YAMLException | IOException e) {
            throw Failure.badInput(
                    "%s: not readable as YAML (%s); it must be a text file in UTF-8".formatted(file, e.getMessage()));
        }
    }

    /** JSON may escape a slash, and YAML 1.1 may not. Outside double quotes that backslash is text, and stays. */
    private static String unescapeSlashes(String file, String text, Size most, LoaderOptions options) {
        // With an escape that the library knows in its place, a first pass finds where the quotes are.
        var events = new Documents(file, text.replace("\\/", "\\t"), most, options);
        var result = new StringBuilder();
        int copied = 0;
        int last = text.lastIndexOf("\\/");
        for (int codePoints = 0; copied <= last && !events.checkEvent(Event.ID.StreamEnd); ) {
            if (events.getEvent() instanceof ScalarEvent scalar) {
                int end = text.offsetByCodePoints(copied, scalar.getEndMark().getIndex() - codePoints);
                String source = text.substring(copied, end);
                result.append(scalar.isDQuoted() ? source.replaceAll("(\\\\\\\\)|\\\\(/)", "$1$2") : source);
                codePoints = scalar.getEndMark().getIndex();
                copied = end;
            }
        }
        return result + text.substring(copied);
    }

    @Override
    public boolean checkEvent(Event.ID choice) {
        return parser.checkEvent(choice);
    }

    @Override
    public Event peekEvent() {
        return parser.peekEvent();
    }

    @Override
    public Event getEvent() {
        Event event = parser.getEvent();
        line = event.getStartMark().getLine() + 1;
        charsSinceEvent = 0;
        if (event instanceof AliasEvent alias) {
            if (open.stream().anyMatch(around -> alias.getAnchor().equals(around.anchor()))) {
                throw refusal("the alias *" + alias.getAnchor() + " is inside what it stands for; remove it");
            }
            add(anchored.getOrDefault(alias.getAnchor(), new Size(0, 0)));
        } else if (event instanceof NodeEvent node) {
            open.push(new Open(node.getAnchor(), total));
            add(new Size(node instanceof ScalarEvent scalar ? scalar.getValue().length() : 0, 1));
        }
        if (event instanceof ScalarEvent || event instanceof CollectionEndEvent) {
            Open ended = open.pop();
            if (ended.anchor() != null) {
                Size before = ended.before();
                anchored.put(
                        ended.anchor(), new Size(total.bytes() - before.bytes(), total.values() - before.values()));
            }
        }
        if (open.size() > MAX_DEPTH) {
            throw refusal("this is nested more than " + MAX_DEPTH + " levels deep; flatten it");
        }
        return event;
    }

    private void add(Size more) {
        total = new Size(total.bytes() + more.bytes(), total.values() + more.values());
        if (total.bytes() > most.bytes() || total.values() > most.values()) {
            throw refusal("with any aliases written out, that makes more than %d values or %s; make the file smaller"
                    .formatted(most.values(), Amounts.bytes(most.bytes())));
        }
    }

    private Failure refusal(String problem) {
        return Failure.badInput(file + ":" + line + ": " + problem);
    }
}
