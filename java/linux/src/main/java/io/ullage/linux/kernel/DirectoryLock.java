package io.ullage.linux.kernel;

import com.sun.jna.LastErrorException;
import io.ullage.core.failure.Failure;
import io.ullage.ffi.LibC;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Sole ownership of a directory, be it on disk or a cgroup. The kernel ends it with the process, however that ends. */
public final class DirectoryLock implements AutoCloseable {
    private static final int EXCLUSIVE_WITHOUT_WAITING = 2 | 4;

    private final int fd;

    private DirectoryLock(int fd) {
        this.fd = fd;
    }

    public static DirectoryLock take(Path directory) {
        int fd = -1;
        try {
            fd = LibC.open(directory.toString(), LibC.O_RDONLY | LibC.O_CLOEXEC);
            LibC.flock(fd, EXCLUSIVE_WITHOUT_WAITING);
            return new DirectoryLock(fd);
        } catch (LastErrorException e) {
            LibC.close(fd);
            if (e.getErrorCode() == LibC.EWOULDBLOCK) {
                throw Failure.failed("%s belongs to a running agent (pid %s); stop that one first"
                        .formatted(directory, holderOf(directory)));
            }
            throw new KernelError("lock " + directory, e.getErrorCode());
        }
    }

    /** Lines of /proc/locks read {@code 1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF}. */
    private static String holderOf(Path directory) {
        return KernelFiles.readLines(Path.of("/proc/locks")).stream()
                .map(line -> line.split("\\s+", -1))
                .filter(words -> words[1].equals("FLOCK"))
                .map(words -> words[4])
                .filter(pid -> hasOpen(pid, directory))
                .findFirst()
                .orElse("unknown");
    }

    // Overlays and btrfs report one device to stat and another in /proc/locks, so ask the process instead.
    private static boolean hasOpen(String pid, Path directory) {
        Path descriptors = Path.of("/proc", pid, "fd");
        return KernelFiles.list(descriptors).stream().anyMatch(fd -> {
            try {
                return Files.isSameFile(descriptors.resolve(fd), directory);
            } catch (IOException closed) {
                return false;
            }
        });
    }

    @Override
    public void close() {
        LibC.close(fd);
    }
}
