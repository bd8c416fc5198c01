package io.ullage.linux.kernel;

import io.ullage.ffi.LibC;

/** The kernel refused something. Callers that expect a refusal look at its errno. */
public final class KernelError extends RuntimeException {
    private final int errno;

    public KernelError(String action, int errno) {
        super("cannot " + action + ": " + LibC.strerror(errno));
        this.errno = errno;
    }

    public int errno() {
        return errno;
    }

    /** Whether the cgroup or process in question no longer exists. */
    public boolean isGone() {
        return meansGone(errno);
    }

    public static boolean meansGone(int errno) {
        return errno == LibC.ENOENT || errno == LibC.ENODEV || errno == LibC.ESRCH;
    }

    /** Runs an action on something that is free to vanish meanwhile. */
    public static void unlessGone(Runnable action) {
        try {
            action.run();
        } catch (KernelError e) {
            if (!e.isGone()) {
                throw e;
            }
        }
    }
}
