package io.ullage.linux.kernel;

import com.sun.jna.LastErrorException;
import io.ullage.ffi.LibC;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.Optional;

/** Learns from the kernel which other process writes a file. It needs fanotify, and so CAP_SYS_ADMIN. */
public final class WriterWatch implements AutoCloseable {
    private static final int CLOEXEC_AND_NONBLOCKING = 1 | 2;
    private static final int MARK_ADD = 1;
    private static final long MODIFY = 2;
    private static final int NO_DIRECTORY = -1;

    // struct fanotify_event_metadata
    private static final int EVENT_BYTES = 24;
    private static final int FD = 16;
    private static final int PID = 20;

    private final int fd;
    private int lastWriter;

    private WriterWatch(int fd) {
        this.fd = fd;
    }

    /** Empty where the kernel will not tell. */
    public static Optional<WriterWatch> of(Path file) {
        int fd = -1;
        try {
            fd = LibC.fanotifyInit(CLOEXEC_AND_NONBLOCKING, LibC.O_RDONLY | LibC.O_CLOEXEC);
            LibC.fanotifyMark(
                    fd, MARK_ADD, MODIFY, NO_DIRECTORY, file.toAbsolutePath().toString());
            return Optional.of(new WriterWatch(fd));
        } catch (LastErrorException refused) {
            LibC.close(fd);
            return Optional.empty();
        }
    }

    /** The pid of the last other process to have written it, or 0. */
    public int lastWriter() {
        ByteBuffer event = ByteBuffer.allocate(EVENT_BYTES).order(ByteOrder.nativeOrder());
        while (LibC.read(fd, event.array(), EVENT_BYTES) == EVENT_BYTES) {
            LibC.close(event.getInt(FD));
            lastWriter = event.getInt(PID) == ProcessHandle.current().pid() ? lastWriter : event.getInt(PID);
        }
        return lastWriter;
    }

    @Override
    public void close() {
        LibC.close(fd);
    }
}
