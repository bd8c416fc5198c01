package io.ullage.cli;

import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.formats.manifest.Manifests;
import io.ullage.linux.kernel.KernelFiles;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The files that commands are given, where {@code -} is standard input. */
final class InputFiles {
    private static final int MAX_BYTES = 32 << 20;

    private InputFiles() {}

    static String nameOf(String file) {
        return file.equals("-") ? "stdin" : file;
    }

    static byte[] read(String file) {
        try (InputStream stream = file.equals("-") ? System.in : Files.newInputStream(Path.of(file))) {
            byte[] bytes = stream.readNBytes(MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw Failure.badInput("%s is larger than %s; check that it is the right file, or split it"
                        .formatted(nameOf(file), Amounts.bytes(MAX_BYTES)));
            }
            return bytes;
        } catch (IOException e) {
            throw Failure.badInput("cannot read " + file + " (" + Failure.describe(e) + "); check the path");
        }
    }

    /** The pods of all the files, or an error and none. A directory stands for its YAML and JSON files. */
    static Manifests.Contents manifests(List<String> files) {
        var manifests = new Manifests();
        files.stream()
                .flatMap(InputFiles::expand)
                .forEach(file -> manifests.add(nameOf(file), new ByteArrayInputStream(read(file))));
        Manifests.Contents contents = manifests.contents();
        contents.notes().forEach(Terminal::warn);
        if (contents.entries().isEmpty() && contents.notes().isEmpty()) {
            throw Failure.badInput("there is no manifest in "
                    + files.stream().map(InputFiles::nameOf).collect(Collectors.joining(", "))
                    + "; give a Pod, or a controller such as a Deployment");
        }
        return contents;
    }

    private static Stream<String> expand(String file) {
        return Files.isDirectory(Path.of(file))
                ? KernelFiles.list(Path.of(file)).stream()
                        .filter(name -> name.matches("(?i)[^.].*\\.(ya?ml|json)"))
                        .map(name -> Path.of(file, name).toString())
                : Stream.of(file);
    }
}
