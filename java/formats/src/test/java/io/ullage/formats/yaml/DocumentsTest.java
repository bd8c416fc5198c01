package io.ullage.formats.yaml;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.ullage.core.failure.Failure;
import java.io.ByteArrayInputStream;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.yaml.snakeyaml.Yaml;

class DocumentsTest {
    private static List<?> read(String text, Documents.Size most) {
        return Documents.read("f", new ByteArrayInputStream(text.getBytes(UTF_8)), most);
    }

    static Stream<Arguments> refuses() {
        String doubling = IntStream.range(0, 60)
                .mapToObj(i -> "- &a%d [*a%d, *a%2$d]\n".formatted(i + 1, i))
                .collect(Collectors.joining("", "- &a0 x\n", ""));
        return Stream.of(
                arguments("f is larger than 1Mi", "#".repeat(1 << 20) + "\n"),
                arguments("f:1: with any aliases written out", "[" + "a,".repeat(20_000) + "]"),
                arguments("f:14: with any aliases written out", doubling),
                arguments("f:1: with any aliases written out", "[&a " + "x".repeat(2000) + ",*a".repeat(600) + "]"),
                arguments("f:1: the alias *a is inside what it stands for", "&a {kind: List, items: [*a]}"),
                arguments("f:1: the alias *a is inside what it stands for", "&a {<<: *a}"),
                arguments("f: not valid YAML: an escape", "a: \"\\UFFFFFFFF\""),
                arguments("f: not valid YAML: an escape", "a: \"\\x"),
                arguments("f:3: not valid YAML: found unknown escape", "{\"a\": \"\\/\",\n\n\"b\": \"\\q\"}"),
                arguments("f:2: not valid YAML: found unknown escape", "{\"a\":\n\"\\q\",\n\"b\": \"\\/\"}"),
                arguments("f:1: this is nested more than 100 levels", "[".repeat(101) + "]".repeat(101)));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource
    void refuses(String message, String text) {
        assertThatThrownBy(() -> read(text, Documents.SMALL))
                .isInstanceOf(Failure.class)
                .hasMessageStartingWith(message);
    }

    static Stream<Arguments> readsEscapes() {
        return Stream.of(
                arguments("{\"a\": \"\\\"\\\\\\/\\b\\f\\n\\r\\t\\u00e9\\ud83d\\ude00.\"}", "\"\\/\b\f\n\r\té😀."),
                arguments("{\"a\": \"\\\\/ \\\\\\/\"}", "\\/ \\/"),
                arguments("{\"😀😀\\/\": \"\\/\", \"a\": \"😀\\/\"}", "😀/"),
                arguments("\uFEFFb:\r\nc: &c \"\\/\"\r\na: *c # \"\\/", "/"),
                arguments("a: x\\/\nb: \"\\/\"", "x\\/"),
                arguments("a: '\"\\/\"'\nb: \"\\/\"", "\"\\/\""),
                arguments("a: |\n  \"\\/\"\n\nb: \"\\/\"", "\"\\/\""),
                arguments("b: \"\\/\"\n---\n---\na: \"\\/\"", "/"));
    }

    @ParameterizedTest
    @MethodSource
    void readsEscapes(String text, String value) {
        List<YamlMapping> documents = YamlMapping.readAll("f", new ByteArrayInputStream(text.getBytes(UTF_8)));
        assertThat(documents.get(documents.size() - 1).get("a", same -> same)).contains(value);
    }

    @Test
    void otherUsersOfTheLibraryKeepItsOwnEscapes() {
        read("\"\\/\"", Documents.SMALL);
        assertThatThrownBy(() -> new Yaml().load("\"\\/\"")).hasMessageContaining("unknown escape");
    }

    @Test
    void whatIsAtALimitIsRead() {
        assertThat(read("[" + "a,".repeat(19_999) + "]", Documents.SMALL)).hasSize(1);
        assertThat(read("[".repeat(100) + "]".repeat(100), Documents.SMALL)).hasSize(1);
        assertThat(read("[&a []" + ",*a".repeat(19_000) + "]", Documents.SMALL)).hasSize(1);
    }

    @Test
    void oneValueHasALimitOfItsOwn() {
        assertThatThrownBy(() -> read("a: b\nc: " + "d ".repeat(2 << 20), Documents.LARGE))
                .hasMessageStartingWith("f:2: the next value is longer than 2Mi");
    }

    @Test
    void aSurrogatePairMayStraddleTheLibrarysBuffer() {
        for (String start : List.of("a: ", "ab: ")) {
            assertThat(read(start + "\uD83D\uDE00".repeat(2000), Documents.SMALL))
                    .hasSize(1);
        }
    }
}
