package io.ullage.linux.backend;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.sun.jna.LastErrorException;
import io.ullage.core.workload.ProcessId;
import io.ullage.ffi.LibC;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.process.ProcessStat;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/** Waits on {@code cgroup.events} files, pidfds and inotify, all with one epoll instance and one thread. */
final class KernelWorkloadWatcher implements WorkloadWatcher {
    private static final int PIDFD_OPEN = 434;
    private static final int EPOLL_CTL_ADD = 1;
    private static final int EPOLLIN = 1;
    private static final int EPOLLPRI = 2;
    private static final int IN_CREATE = 0x100;
    private static final int ARRIVALS_KEY = -1;

    /** A {@code struct epoll_event} is packed on x86-64 and padded on arm64. Its third int is the caller's on both. */
    private static final int KEY = 2;

    private final class Descriptor implements Watch {
        final int key = ++lastKey;
        final int fd;
        final BooleanSupplier stillRuns;
        volatile boolean fired;

        Descriptor(int fd, BooleanSupplier stillRuns) {
            this.fd = fd;
            this.stillRuns = stillRuns;
        }

        @Override
        public boolean hasFired() {
            return fired;
        }

        @Override
        public void close() {
            remove(key);
        }
    }

    private final int epoll = LibC.epollCreate1(LibC.O_CLOEXEC);
    private final int stop = LibC.eventfd(0, LibC.O_CLOEXEC);
    private final int arrivals = LibC.inotifyInit1(LibC.O_CLOEXEC | LibC.O_NONBLOCK);
    private final Map<Integer, Descriptor> watched = new HashMap<>();
    private final int capacity;
    private final Runnable onChange;
    private int lastKey;
    private boolean closed;

    /**
     * @param capacity how many descriptors it may hold
     * @param onChange is run on the watcher's thread after each signal
     */
    KernelWorkloadWatcher(int capacity, Runnable onChange) {
        this.capacity = capacity;
        this.onChange = onChange;
        LibC.epollCtl(epoll, EPOLL_CTL_ADD, stop, event(EPOLLIN, 0));
        LibC.epollCtl(epoll, EPOLL_CTL_ADD, arrivals, event(EPOLLIN, ARRIVALS_KEY));
        var thread = new Thread(this::awaitSignals, "watcher");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public synchronized Optional<Watch> watch(Cgroup cgroup) {
        if (!hasRoom() || !cgroup.has(Controller.UNIFIED)) {
            return Optional.empty();
        }
        int fd;
        try {
            fd = LibC.open(cgroup.file(Controller.UNIFIED, "cgroup.events").toString(), LibC.O_RDONLY | LibC.O_CLOEXEC);
        } catch (LastErrorException goneOrTooMany) {
            return Optional.empty();
        }
        return add(new Descriptor(fd, () -> isPopulated(fd)), EPOLLPRI);
    }

    @Override
    public synchronized Optional<Watch> watch(ProcessId process) {
        int fd = hasRoom() ? (int) LibC.syscall(PIDFD_OPEN, process.pid(), 0) : -1;
        if (fd < 0) {
            return Optional.empty();
        }
        Optional<Watch> watch = add(new Descriptor(fd, () -> LibC.poll(new int[] {fd, EPOLLIN}, 1, 0) == 0), EPOLLIN);
        // Open first and check second: the descriptor then names the process that was checked.
        boolean same = false;
        try {
            same = ProcessStat.isAlive(process);
        } finally {
            if (!same) {
                watch.ifPresent(Watch::close);
            }
        }
        return same ? watch : Optional.empty();
    }

    @Override
    public synchronized boolean watchArrivals(Path directory) {
        return !closed && LibC.inotifyAddWatch(arrivals, directory.toString(), IN_CREATE) >= 0;
    }

    private boolean hasRoom() {
        return !closed && watched.size() < capacity;
    }

    /** The file changes at a freeze too. Reading it takes back the kernel's signal. */
    private static boolean isPopulated(int events) {
        byte[] text = new byte[64];
        long length = LibC.pread(events, text, text.length, 0);
        return length > 0 && new String(text, 0, (int) length, US_ASCII).contains("populated 1");
    }

    private Optional<Watch> add(Descriptor descriptor, int events) {
        if (!descriptor.stillRuns.getAsBoolean()
                || LibC.epollCtl(epoll, EPOLL_CTL_ADD, descriptor.fd, event(events, descriptor.key)) != 0) {
            LibC.close(descriptor.fd);
            return Optional.empty();
        }
        watched.put(descriptor.key, descriptor);
        return Optional.of(descriptor);
    }

    private synchronized void remove(int key) {
        Descriptor descriptor = watched.remove(key);
        if (descriptor != null) {
            LibC.close(descriptor.fd);
        }
    }

    private static int[] event(int events, int key) {
        return new int[] {events, 0, key, 0};
    }

    private void awaitSignals() {
        int[] event = event(0, 0);
        while (!isClosed()) {
            if (LibC.epollWait(epoll, event, 1, -1) > 0 && fire(event[KEY])) {
                onChange.run();
            }
        }
        LibC.close(arrivals);
        LibC.close(stop);
        LibC.close(epoll);
    }

    private synchronized boolean fire(int key) {
        if (key == ARRIVALS_KEY) {
            byte[] events = new byte[1024];
            return LibC.read(arrivals, events, events.length) > 0;
        }
        Descriptor descriptor = watched.get(key);
        if (descriptor == null || descriptor.stillRuns.getAsBoolean()) {
            return false;
        }
        descriptor.fired = true;
        remove(key);
        return true;
    }

    private synchronized boolean isClosed() {
        return closed;
    }

    @Override
    public synchronized void close() {
        if (!closed) {
            closed = true;
            List.copyOf(watched.keySet()).forEach(this::remove);
            LibC.write(stop, new byte[] {1, 0, 0, 0, 0, 0, 0, 0}, Long.BYTES);
        }
    }
}
