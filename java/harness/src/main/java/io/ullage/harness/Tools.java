package io.ullage.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;

/** The machine's own small programs. */
final class Tools {
    private Tools() {}

    /** Fails with what the program said, unless it succeeds. */
    static void run(String... words) throws IOException {
        Process tool = new ProcessBuilder(words).redirectErrorStream(true).start();
        String said = new String(tool.getInputStream().readAllBytes(), UTF_8);
        if (tool.onExit().join().exitValue() != 0) {
            throw new IOException(String.join(" ", words) + ": " + said.strip());
        }
    }
}
