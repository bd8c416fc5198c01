package io.ullage.agent.state;

import io.ullage.core.failure.Failure;
import io.ullage.linux.kernel.DirectoryLock;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/** A directory that one agent at a time may use, made private to its user if it is new. */
public final class OwnedDirectory {
    private OwnedDirectory() {}

    /** @param option the one that chooses the directory, for the error message */
    public static DirectoryLock take(Path directory, String option) {
        try {
            makePrivate(directory);
            if (!Files.isWritable(directory)) {
                throw new AccessDeniedException(directory.toString());
            }
        } catch (IOException e) {
            throw Failure.machineLacks("cannot use " + directory + " (" + Failure.describe(e)
                    + "); run as its owner, or choose another with " + option);
        }
        return DirectoryLock.take(directory);
    }

    public static void makePrivate(Path directory) throws IOException {
        Files.createDirectories(
                directory, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }
}
