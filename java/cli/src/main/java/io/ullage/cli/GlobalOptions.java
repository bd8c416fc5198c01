package io.ullage.cli;

import static picocli.CommandLine.ScopeType.INHERIT;

import io.ullage.agent.transport.AgentSocket;
import io.ullage.cli.output.Output;
import io.ullage.core.settings.Settings;
import io.ullage.formats.settings.SettingsFile;
import io.ullage.linux.kernel.Procfs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** The options that every command takes, and the places that they default to. */
@Command(
        name = "ullage",
        description = "Lends idle CPU and memory to batch work, and takes them back within tens of milliseconds.",
        synopsisSubcommandLabel = "COMMAND")
final class GlobalOptions {
    private static final Path SYSTEM_CONFIG = Path.of("/etc/ullage/config.yaml");
    private static final Path SYSTEM_RUN_DIR = Path.of("/run/ullage");

    @Option(
            names = "--config",
            paramLabel = "FILE",
            scope = INHERIT,
            description = "The configuration (ULLAGE_CONFIG).")
    private @Nullable Path config;

    @Option(
            names = "--state-dir",
            paramLabel = "DIR",
            scope = INHERIT,
            description = "Where the agent keeps its state (ULLAGE_STATE_DIR).")
    private @Nullable Path stateDir;

    @Option(
            names = "--run-dir",
            paramLabel = "DIR",
            scope = INHERIT,
            description = "Where its socket and sample table are (ULLAGE_RUN_DIR).")
    private @Nullable Path runDir;

    @Option(
            names = {"-o", "--output"},
            paramLabel = "FORMAT",
            scope = INHERIT,
            description = "table (the default), json or yaml.")
    Output output = Output.TABLE;

    @Option(names = "--verbose", scope = INHERIT, description = "Print the stack trace of a failure.")
    boolean verbose;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = INHERIT,
            description = "Print this help.")
    boolean help;

    @Option(names = "--version", versionHelp = true, description = "Print the version and the commit.")
    boolean version;

    /** The file that was named, or else the usual one if it exists. */
    @Nullable
    Path configFile() {
        return given(config, "ULLAGE_CONFIG")
                .or(() -> (Procfs.isRoot()
                                ? Stream.of(SYSTEM_CONFIG)
                                : Stream.of(xdg("XDG_CONFIG_HOME", ".config").resolve("config.yaml"), SYSTEM_CONFIG))
                        .filter(Files::exists)
                        .findFirst())
                .orElse(null);
    }

    Settings settings() {
        return SettingsFile.read(configFile());
    }

    Settings settingsBesideKubelet() {
        return SettingsFile.readBesideKubelet(configFile());
    }

    Path stateDir() {
        return given(stateDir, "ULLAGE_STATE_DIR")
                .orElseGet(() -> Procfs.isRoot() ? Path.of("/var/lib/ullage") : xdg("XDG_STATE_HOME", ".local/state"));
    }

    Path runDir() {
        // Without a login session there is no runtime directory, and the temp directory is anyone's.
        return given(runDir, "ULLAGE_RUN_DIR")
                .orElseGet(() -> Procfs.isRoot()
                        ? SYSTEM_RUN_DIR
                        : variable("XDG_RUNTIME_DIR")
                                .map(directory -> directory.resolve("ullage"))
                                .orElseGet(() ->
                                        xdg("XDG_STATE_HOME", ".local/state").resolve("run")));
    }

    /** Where a client finds an agent: the user's own if there is one, or else the system's if it lets members in. */
    Path agentDir() {
        Path own = runDir();
        return given(runDir, "ULLAGE_RUN_DIR").isEmpty()
                        && !Files.exists(AgentSocket.in(own))
                        && Files.exists(AgentSocket.forMembersIn(SYSTEM_RUN_DIR))
                ? SYSTEM_RUN_DIR
                : own;
    }

    private static Optional<Path> given(@Nullable Path option, String variable) {
        return Optional.ofNullable(option).or(() -> variable(variable)).map(Path::toAbsolutePath);
    }

    private static Path xdg(String variable, String belowHome) {
        return variable(variable)
                .orElseGet(() -> variable("HOME")
                        .orElse(Path.of(System.getProperty("user.home")))
                        .resolve(belowHome))
                .resolve("ullage");
    }

    private static Optional<Path> variable(String name) {
        return Optional.ofNullable(System.getenv(name))
                .filter(value -> !value.isEmpty())
                .map(Path::of);
    }
}
