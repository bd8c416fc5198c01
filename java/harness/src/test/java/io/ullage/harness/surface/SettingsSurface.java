package io.ullage.harness.surface;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.ullage.core.failure.Failure;
import io.ullage.formats.settings.SettingsFile;
import io.ullage.harness.Sandbox;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The keys that the settings' parser reads. It shows no list of them, so it is offered every likely word with a value
 * that suits no key. It names the first that it reads, which is taken out, and so on until it reads none.
 */
final class SettingsSurface {
    private static final Pattern READ = Pattern.compile("f:1: (\\S+?)(\\[0])?: expected (one value|settings)");

    /** These stand for the keys that users choose. */
    private static final List<String> PLACEHOLDERS = List.of("NAME", "/PATH");

    private final List<String> lines = new ArrayList<>();
    private final Set<String> words = new TreeSet<>();

    static List<String> lines() throws IOException {
        var surface = new SettingsSurface();
        surface.collectWords("java/formats/src/main", "\"([a-zA-Z][\\w.-]*)\"");
        surface.collectWords("docs/configuration.md", "\\b([a-z][\\w-]*)");
        surface.collectEnumLabels();
        surface.words.removeAll(PLACEHOLDERS);
        surface.explore(List.of());
        return surface.lines;
    }

    private void collectWords(String place, String pattern) throws IOException {
        try (Stream<Path> files = Files.walk(Sandbox.CHECKOUT.resolve(place))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                Pattern.compile(pattern)
                        .matcher(Files.readString(file))
                        .results()
                        .forEach(match -> words.add(match.group(1)));
            }
        }
    }

    private void collectEnumLabels() {
        ProductClasses.matching(type -> type.isEnum() && type.getName().startsWith("io.ullage.core."))
                .flatMap(type -> Stream.of(type.getEnumConstants()))
                .forEach(constant -> words.add(
                        ((Enum<?>) constant).name().toLowerCase(Locale.ROOT).replace('_', '-')));
    }

    private void explore(List<String> section) {
        for (String placeholder : PLACEHOLDERS) {
            if (takeOneThatIsRead(section, new TreeSet<>(Set.of(placeholder)))) {
                return;
            }
        }
        Set<String> left = new TreeSet<>(words);
        boolean found;
        do {
            found = takeOneThatIsRead(section, left);
        } while (found);
        // Any other complaint would have hidden the keys that are read after it.
        assertThat(complaintAbout(section, left)).containsPattern("no such setting|it is missing");
    }

    private boolean takeOneThatIsRead(List<String> section, Set<String> keys) {
        Matcher read = READ.matcher(complaintAbout(section, keys));
        if (!read.lookingAt()) {
            return false;
        }
        String key = read.group(1)
                .substring(section.stream().mapToInt(name -> name.length() + 1).sum());
        if (read.group(2) == null && read.group(3).equals("settings")) {
            explore(Stream.concat(section.stream(), Stream.of(key)).toList());
        } else {
            lines.add("setting " + read.group(1));
        }
        return keys.remove(key);
    }

    private static String complaintAbout(List<String> section, Set<String> keys) {
        String text = section.stream().map(name -> "{" + name + ": ").collect(Collectors.joining())
                + keys.stream().map(key -> "'" + key + "': [[]]").collect(Collectors.joining(", ", "{", "}"))
                + "}".repeat(section.size());
        try {
            SettingsFile.parse("f", new ByteArrayInputStream(text.getBytes(UTF_8)));
            return "";
        } catch (Failure e) {
            return e.getMessage();
        }
    }
}
