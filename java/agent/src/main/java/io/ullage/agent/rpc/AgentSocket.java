package io.ullage.agent.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.failure.Failure;
import java.nio.file.Path;

/** Where an agent listens. */
public final class AgentSocket {
    /** What sockaddr_un holds, less the NUL, as the JDK counts it. */
    private static final int MAX_PATH_BYTES = 106;

    private AgentSocket() {}

    public static Path in(Path runDir) {
        Path socket = runDir.resolve("ullage.sock");
        if (socket.toString().getBytes(UTF_8).length > MAX_PATH_BYTES) {
            throw Failure.badInput(socket + " is too long for a socket, whose path has " + MAX_PATH_BYTES
                    + " bytes at most; choose a shorter --run-dir");
        }
        return socket;
    }
}
