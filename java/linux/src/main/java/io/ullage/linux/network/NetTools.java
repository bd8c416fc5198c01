package io.ullage.linux.network;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.failure.Failure;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs ip, tc and nft in one network namespace. Their input goes by standard input, and never through a shell. */
public record NetTools(@Nullable String namespaceFile) {
    private static final long TIMEOUT_SECONDS = 30;

    /** Where the tools are, also when PATH is a service's or an ordinary user's. */
    public static Optional<String> find(String tool) {
        return Stream.concat(
                        Arrays.stream(
                                Objects.toString(System.getenv("PATH"), "").split(":", -1)),
                        Stream.of("/usr/sbin", "/sbin"))
                .filter(directory -> directory.startsWith("/"))
                .map(directory -> Path.of(directory, tool))
                .filter(Files::isExecutable)
                .map(Path::toString)
                .findFirst();
    }

    /** What goes before a command to run it in the namespace. It leaves cgroupfs in sight, which nft needs. */
    public List<String> prefix() {
        return namespaceFile == null ? List.of() : List.of("nsenter", "--net=" + namespaceFile, "--");
    }

    /** Returns what it printed, or fails with that. */
    public String run(String input, String tool, String... arguments) {
        String program = find(tool)
                .orElseThrow(() -> Failure.machineLacks(
                        tool + " is not installed; install " + (tool.equals("nft") ? "nftables" : "iproute2")));
        try {
            Process process = new ProcessBuilder(Stream.of(prefix(), List.of(program), List.of(arguments))
                            .flatMap(List::stream)
                            .toList())
                    .redirectErrorStream(true)
                    .start();
            CompletableFuture<?> deadline = process.onExit()
                    .orTimeout(TIMEOUT_SECONDS, TimeUnit.SECONDS)
                    .whenComplete(
                            (ended, late) -> Optional.ofNullable(late).ifPresent(any -> process.destroyForcibly()));
            try (var commands = process.getOutputStream()) {
                commands.write(input.getBytes(UTF_8));
            }
            String output = new String(process.getInputStream().readAllBytes(), UTF_8);
            if (deadline.handle((ended, late) -> late != null || process.exitValue() != 0)
                    .join()) {
                throw Failure.failed(
                        tool + " failed: " + output.lines().findFirst().orElse("it did not end"));
            }
            return output;
        } catch (IOException e) {
            throw Failure.failed("cannot run " + tool + ": " + Failure.describe(e));
        }
    }
}
