package io.ullage.cli;

import io.ullage.formats.manifest.Manifests;
import java.util.List;
import picocli.CommandLine.Option;

/** The option of the commands that need manifests. */
final class ManifestFiles {
    @Option(
            names = {"-f", "--filename"},
            paramLabel = "FILE",
            required = true,
            description = "A YAML or JSON file, a directory of them, or - for standard input.")
    private List<String> files;

    List<Manifests.Entry> entries() {
        return InputFiles.manifests(files).entries();
    }
}
