package io.ullage.agent.state;

import io.ullage.core.failure.Failure;
import io.ullage.linux.kernel.DirectoryLock;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;

/** A folder that one agent at a time may use, made private to its user if it is new. */
public final class OwnedDirectory {
    private OwnedDirectory() {}

    /** @param option the one that chooses the folder, for the error message */
    public static DirectoryLock take(Path folder, String option) {
        try {
            makePrivate(folder);
            if (!Files.isWritable(folder)) {
                throw new AccessDeniedException(folder.toString());
            }
        } catch (IOException e) {
            throw Failure.machineLacks("cannot use " + folder + " (" + Failure.describe(e)
                    + "); run as its owner, or choose another with " + option);
        }
        return DirectoryLock.take(folder);
    }

    public static void makePrivate(Path folder) throws IOException {
        Files.createDirectories(
                folder, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    }
}
