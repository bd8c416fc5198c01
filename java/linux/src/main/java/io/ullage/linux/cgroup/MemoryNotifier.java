package io.ullage.linux.cgroup;

import com.sun.jna.LastErrorException;
import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;

/**
 * Wakes a thread when something happens to the memory of a v1 cgroup. What it registers lasts until it is closed, or
 * the cgroup is removed, which is notified too.
 */
public final class MemoryNotifier implements AutoCloseable {
    private static final int POLLIN = 1;

    /** Far more than the kernel adds to the counter between two reads, so that the two can be told apart. */
    private static final long WAKE = 1L << 32;

    private final int events = LibC.eventfd(0, LibC.O_CLOEXEC | LibC.O_NONBLOCK);

    /** The kernel notifies just before it kills. Does nothing on v2, or for a cgroup that has gone. */
    public void watchOom(Path memoryDirectory) {
        register(memoryDirectory.resolve("memory.oom_control"), "");
    }

    /** The kernel notifies when usage crosses this amount, either way. The call blocks for 10 ms or more. */
    public void watchUsage(Path usageFile, long bytes) {
        register(usageFile, " " + bytes);
    }

    private void register(Path file, String argument) {
        KernelError.unlessGone(() -> {
            int control;
            try {
                control = LibC.open(file.toString(), LibC.O_RDONLY | LibC.O_CLOEXEC);
            } catch (LastErrorException e) {
                throw new KernelError("open " + file, e.getErrorCode());
            }
            try {
                KernelFiles.write(file.resolveSibling("cgroup.event_control"), events + " " + control + argument);
            } finally {
                LibC.close(control);
            }
        });
    }

    /** Returns whether the kernel has notified. */
    public boolean await(int timeoutMs) {
        byte[] count = new byte[Long.BYTES];
        return LibC.poll(new int[] {events, POLLIN}, 1, timeoutMs) > 0
                && LibC.read(events, count, Long.BYTES) > 0
                && view(count).getLong() % WAKE != 0;
    }

    /** Ends the present or the next wait. For any thread. */
    public void wake() {
        byte[] count = new byte[Long.BYTES];
        view(count).putLong(WAKE);
        LibC.write(events, count, Long.BYTES);
    }

    private static ByteBuffer view(byte[] count) {
        return ByteBuffer.wrap(count).order(ByteOrder.nativeOrder());
    }

    @Override
    public void close() {
        LibC.close(events);
    }
}
