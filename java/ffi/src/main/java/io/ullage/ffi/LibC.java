package io.ullage.ffi;

import com.sun.jna.LastErrorException;
import com.sun.jna.Platform;
import com.sun.jna.Pointer;

/** The agent's few POSIX calls. JNA is loaded already, so they cost it no second foreign-function library. */
public final class LibC {
    public static final int EPERM = 1;
    public static final int ENOENT = 2;
    public static final int ESRCH = 3;
    public static final int EWOULDBLOCK = 11;
    public static final int ENOMEM = 12;
    public static final int EACCES = 13;
    public static final int EAGAIN = 11;
    public static final int EBUSY = 16;
    public static final int ENODEV = 19;
    public static final int EINVAL = 22;
    public static final int ENFILE = 23;
    public static final int EMFILE = 24;

    public static final int O_RDONLY = 0;
    public static final int O_WRONLY = 1;
    public static final int O_NONBLOCK = 0x800;
    public static final int O_CLOEXEC = 0x80000;

    static {
        DirectMapping.register(LibC.class, Platform.C_LIBRARY_NAME, "");
    }

    private LibC() {}

    public static native int open(String path, int flags) throws LastErrorException;

    /** @param path with a NUL at its end */
    public static native int open(byte[] path, int flags) throws LastErrorException;

    public static native long write(int fd, byte[] bytes, long count) throws LastErrorException;

    public static native long read(int fd, byte[] bytes, long count);

    public static native int close(int fd);

    public static native int eventfd(int count, int flags) throws LastErrorException;

    /** @param descriptor one {@code struct pollfd} */
    public static native int poll(int[] descriptor, long count, int timeoutMs);

    public static native long pread(int fd, byte[] bytes, long count, long offset);

    public static native int epollCreate1(int flags) throws LastErrorException;

    /** @param event one {@code struct epoll_event} */
    public static native int epollCtl(int epoll, int operation, int fd, int[] event);

    public static native int epollWait(int epoll, int[] events, int count, int timeoutMs);

    public static native int inotifyInit1(int flags);

    public static native int inotifyAddWatch(int fd, String path, int mask);

    /** For calls that older C libraries lack. Variadic, like {@link #syslog}. */
    public static native long syscall(long number, long first, long second);

    public static native int socket(int family, int type, int protocol);

    public static native long sendto(int fd, byte[] bytes, long count, int flags, byte[] address, int addressLength);

    public static native int setns(int fd, int type) throws LastErrorException;

    public static native int unshare(int flags) throws LastErrorException;

    public static native int mount(String source, String target, String type, long flags, long data)
            throws LastErrorException;

    public static native int fanotifyInit(int flags, int eventFlags) throws LastErrorException;

    public static native int fanotifyMark(int fd, int flags, long mask, int directoryFd, String path)
            throws LastErrorException;

    public static native int flock(int fd, int operation) throws LastErrorException;

    public static native long signal(int signal, long handler);

    public static native void openlog(Pointer name, int options, int facility);

    /** Variadic, but on x86-64 and arm64 such a call passes a pointer as any other does. */
    public static native void syslog(int priority, String format, String text);

    public static native int kill(int pid, int signal);

    public static native int geteuid();

    public static native int getpagesize();

    public static native int isatty(int fd);

    public static native String strerror(int errno);

    public static native int getpriority(int which, int who) throws LastErrorException;

    public static native int setpriority(int which, int who, int nice) throws LastErrorException;

    public static native int schedGetscheduler(int tid) throws LastErrorException;

    public static native int schedSetscheduler(int tid, int policy, int[] priority) throws LastErrorException;

    public static native int schedGetaffinity(int tid, long size, long[] mask) throws LastErrorException;

    public static native int schedSetaffinity(int tid, long size, long[] mask) throws LastErrorException;
}
