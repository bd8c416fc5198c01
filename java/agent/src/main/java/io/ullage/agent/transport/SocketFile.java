package io.ullage.agent.transport;

import static java.util.Objects.requireNonNull;

import io.ullage.agent.state.OwnedDirectory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.GroupPrincipal;
import java.nio.file.attribute.PosixFileAttributeView;
import java.nio.file.attribute.PosixFilePermission;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Set;

/** The file of a listening socket. It is made where nobody can reach it, and moved into place once it is ready. */
public record SocketFile(Path path) {
    private Path hiddenDirectory() {
        return path.resolveSibling(
                "." + Integer.toString(String.valueOf(path.getFileName()).hashCode() >>> 12, 36));
    }

    /** Returns the path to bind to. */
    public Path prepare() throws IOException {
        OwnedDirectory.makePrivate(hiddenDirectory());
        Files.deleteIfExists(unready());
        return unready();
    }

    private Path unready() {
        return hiddenDirectory().resolve("s");
    }

    /** Puts it in its place, for its owner alone. */
    public void reveal() throws IOException {
        Files.setPosixFilePermissions(unready(), PosixFilePermissions.fromString("rw-------"));
        Files.move(unready(), path, StandardCopyOption.ATOMIC_MOVE);
        Files.delete(hiddenDirectory());
    }

    /** Lets a group connect, and lets everyone pass through its directory. */
    public void shareWith(GroupPrincipal group) throws IOException {
        Files.getFileAttributeView(path, PosixFileAttributeView.class).setGroup(group);
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rw-rw----"));
        Path directory = requireNonNull(path.getParent());
        Set<PosixFilePermission> passable = Files.getPosixFilePermissions(directory);
        passable.addAll(Set.of(PosixFilePermission.GROUP_EXECUTE, PosixFilePermission.OTHERS_EXECUTE));
        Files.setPosixFilePermissions(directory, passable);
    }

    /** Removes it, ready or not. */
    public void remove() throws IOException {
        Files.deleteIfExists(path);
        Files.deleteIfExists(unready());
        Files.deleteIfExists(hiddenDirectory());
    }
}
