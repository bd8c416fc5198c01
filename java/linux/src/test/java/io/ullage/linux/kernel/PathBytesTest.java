package io.ullage.linux.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PathBytesTest {
    @TempDir
    Path top;

    @ParameterizedTest
    @ValueSource(
            strings = {"plain%20a+b%2541", "caf%E9", "caf%E8", "%FF%FE/a+b%20%25E9%5Cxe9", "%EF%BF%BDE9", "%C3%A9%E9"})
    void aNameOfAnyBytesIsListedReadWrittenAndFoundAgainFromItsText(String encoded) throws IOException {
        Path directory = Files.createDirectories(Path.of(URI.create(top.toUri() + encoded)));
        Path file = Files.createFile(directory.resolve("cpu.max"));

        KernelFiles.write(file, "max");

        assertThat(KernelFiles.read(file)).contains("max");
        assertThat(KernelFiles.subdirectories(directory.getParent())).containsExactly(directory);
        String text = PathBytes.relative(top, directory);
        assertThat((Object) PathBytes.resolve(top, text)).isEqualTo(directory);
        assertThat((Object) PathBytes.resolve(Path.of("/proc"), top + "/" + text))
                .isEqualTo(directory);
    }
}
