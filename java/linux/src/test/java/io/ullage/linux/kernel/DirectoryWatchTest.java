package io.ullage.linux.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DirectoryWatchTest {
    @TempDir
    Path top;

    private static void awaitNews(DirectoryWatch watch, String owner) {
        assertThat(Polling.until(Duration.ofSeconds(30), () -> !watch.isQuiet(owner)))
                .isTrue();
    }

    @Test
    void aWriteOrARemovalEndsOnlyItsOwnersQuiet() throws IOException {
        Path first = Files.createDirectory(top.resolve("first"));
        Path second = Files.createDirectory(top.resolve("second"));
        Path file = Files.writeString(first.resolve("cpu.shares"), "2");
        try (var watch = new DirectoryWatch()) {
            watch.watch("a", Set.of(first));
            watch.watch("b", Set.of(second));
            Files.readString(file);
            assertThat(watch.isQuiet("a")).isTrue();
            Files.writeString(file, "7");
            awaitNews(watch, "a");
            assertThat(watch.isQuiet("a")).as("until it is watched again").isFalse();
            assertThat(watch.isQuiet("b")).isTrue();
            Files.delete(second);
            awaitNews(watch, "b");
        }
    }

    @Test
    void whatCannotBeWatchedIsNeverQuiet() {
        try (var watch = new DirectoryWatch()) {
            watch.watch("a", Set.of(top, top.resolve("missing")));
            assertThat(watch.isQuiet("a")).isFalse();
        }
    }
}
