package io.ullage.agent.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.failure.Failure;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.Optional;

/** Where an agent listens. */
public final class AgentSocket {
    /** What sockaddr_un holds, less the NUL, as the JDK counts it. */
    private static final int MAX_PATH_BYTES = 106;

    private AgentSocket() {}

    public static Path in(Path runDir) {
        Path socket = runDir.resolve("ullage.sock");
        whyTooLong(socket).ifPresent(cause -> {
            throw Failure.badInput(cause + "; choose a shorter --run-dir");
        });
        return socket;
    }

    public static Path forMembersIn(Path runDir) {
        return in(runDir).resolveSibling("batch.sock");
    }

    /** Where the launchers of {@code run} and {@code batch} connect. */
    public static Path forLaunchersIn(Path runDir) {
        return in(runDir).resolveSibling("launch.sock");
    }

    /** The one that this user may connect to. The directory's owner is no member, even while its own socket is away. */
    public static Path openToCallerIn(Path runDir) {
        return !Files.isWritable(runDir) && !Files.isWritable(in(runDir)) && Files.isWritable(forMembersIn(runDir))
                ? forMembersIn(runDir)
                : in(runDir);
    }

    public static Optional<String> whyTooLong(Path socket) {
        return socket.toString().getBytes(UTF_8).length > MAX_PATH_BYTES
                ? Optional.of(socket + " is too long for a socket, whose path has " + MAX_PATH_BYTES + " bytes at most")
                : Optional.empty();
    }

    /** For a socket whose name another program may claim too. */
    public static void requireFree(Path socket) {
        whyTooLong(socket).ifPresent(cause -> {
            throw Failure.badInput(cause + "; choose a shorter directory");
        });
        if (isServed(socket)) {
            throw Failure.failed(
                    "another program serves " + socket + ", and there can be only one owner; switch that off first");
        }
    }

    /** Whether a program listens there, as opposed to having left the file behind. */
    public static boolean isServed(Path socket) {
        try (SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket))) {
            return channel.isConnected();
        } catch (IOException nobody) {
            return false;
        }
    }

    public static boolean isSocket(Path file) {
        try {
            return ((int) Files.getAttribute(file, "unix:mode", LinkOption.NOFOLLOW_LINKS) >> 12) == 0b1100;
        } catch (IOException gone) {
            return false;
        }
    }
}
