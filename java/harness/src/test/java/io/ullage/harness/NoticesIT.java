package io.ullage.harness;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class NoticesIT {
    @Test
    void everyLibraryThatIsShippedHasItsNoticeAndNoOther() throws IOException {
        List<String> prefixes = Pattern.compile("\\S+(?=\\*\\.jar)")
                .matcher(Files.readString(Sandbox.INSTALLED.resolve("THIRD-PARTY")))
                .results()
                .map(MatchResult::group)
                .toList();
        List<String> jars;
        try (Stream<Path> files = Files.walk(Sandbox.INSTALLED)) {
            jars = files.map(file -> file.getFileName().toString())
                    .filter(name -> name.endsWith(".jar") && !name.startsWith("ullage-"))
                    .toList();
        }

        assertThat(jars).isNotEmpty().allMatch(jar -> prefixes.stream().anyMatch(jar::startsWith));
        assertThat(prefixes).allMatch(prefix -> jars.stream().anyMatch(jar -> jar.startsWith(prefix)));
    }
}
