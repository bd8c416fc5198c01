package io.ullage.linux.bpf;

import io.ullage.core.failure.Failure;
import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.KernelError;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.ToIntFunction;

/** What the probes have in common: their loading, and the ids by which they know cgroups. */
final class ProbeLoader {
    private ProbeLoader() {}

    /**
     * Returns the address of the attached probe.
     *
     * @throws Failure that says why this machine or this build cannot have it
     */
    static long attach(ToIntFunction<long[]> loader, String oldestLinux) {
        if (!Files.exists(Path.of("/sys/kernel/btf/vmlinux"))) {
            throw Failure.machineLacks("the kernel does not describe its types; use one with CONFIG_DEBUG_INFO_BTF");
        }
        long[] attached = new long[1];
        int errno;
        try {
            errno = -loader.applyAsInt(attached);
        } catch (LinkageError e) {
            throw new Failure(
                    Failure.Kind.MACHINE_LACKS,
                    "libullage_probe.so cannot be loaded; install libbpf 1.0 or later (libbpf1), and if the file is missing, build Ullage with clang and libbpf-dev",
                    e);
        }
        if (errno == LibC.EPERM) {
            throw Failure.machineLacks(
                    "BPF is not permitted; run as root, with CAP_SYS_ADMIN and without a kernel lockdown");
        }
        if (errno != 0) {
            throw Failure.machineLacks("the kernel refused the probe (" + LibC.strerror(errno) + "); use Linux "
                    + oldestLinux + " or later, or set ULLAGE_PROBE_LOG=1 to see why");
        }
        return attached[0];
    }

    /** The kernel's id of a cgroup is the inode of its directory. */
    static Optional<Long> idOf(Path directory) {
        try {
            return Optional.of((Long) Files.getAttribute(directory, "unix:ino"));
        } catch (IOException gone) {
            return Optional.empty();
        }
    }

    static void check(String action, int result) {
        if (result < 0) {
            throw new KernelError(action, -result);
        }
    }
}
