package io.ullage.linux.cgroup;

import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.quantity.Amounts;
import io.ullage.ffi.LibC;
import io.ullage.linux.kernel.KernelError;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Polling;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Holds a job still and moves its memory to swap. Everything here blocks. */
public final class CgroupSwapper {
    /** Marks a freeze as Ullage's, so that a later agent ends it, and leaves one of the job's owner alone. */
    private static final String HELD = "ullage.held";

    /** The kernel learnt the first in 6.16, and the second in 6.11. */
    private static final List<String> RECLAIM_OPTIONS = List.of(" swappiness=max", " swappiness=200", "");

    private static final Duration WRITE_WAIT = Duration.ofSeconds(1);

    /** @param swappedBytes how much of the job is in swap now */
    public record Step(boolean progressed, long swappedBytes) {}

    private CgroupSwapper() {}

    /** Freezes the job, and moves out about this much of it. On v1, which takes no amount, it is all or nothing. */
    public static Step swapOut(Cgroup job, long bytes, Supplier<MemoryAccount> account, Runnable beforeFreeze) {
        if (!hold(job, beforeFreeze)) {
            return new Step(false, 0);
        }

        MemoryAccount before = account.get();
        // A page is freed only by a pass that comes after its write has ended.
        boolean progressed = before.swappable() >= Amounts.MIB
                && Polling.until(WRITE_WAIT, () -> {
                    reclaim(job, before.usage(), bytes);
                    return before.usage() - account.get().usage() >= Amounts.MIB;
                });
        return new Step(progressed, account.get().swapped());
    }

    private static boolean hold(Cgroup job, Runnable beforeFreeze) {
        if (!job.has(Controller.FREEZER)) {
            return false;
        }
        Path directory = job.directory(Controller.FREEZER);
        boolean frozenByOwner = !isHeld(directory)
                && KernelFiles.readNumber(directory.resolve(job.isV2() ? "cgroup.freeze" : "freezer.self_freezing"))
                                .orElse(0L)
                        == 1;
        if (frozenByOwner || !KernelFiles.setAttribute(directory, HELD, "1")) {
            return false;
        }
        beforeFreeze.run();
        setFrozen(directory, true);
        return true;
    }

    private static void reclaim(Cgroup job, long usageBytes, long bytes) {
        Optional<Path> file = job.optionalFile(Controller.MEMORY, "memory.reclaim");
        if (file.isPresent()) {
            reclaimAnonymous(file.get(), bytes);
        } else if (job.isV2()) {
            V2Files.pressTo(job, Math.max(0, usageBytes - bytes));
        } else {
            CgroupFiles.reclaim(job, bytes, false);
        }
    }

    private static void reclaimAnonymous(Path file, long bytes) {
        for (String option : RECLAIM_OPTIONS) {
            try {
                KernelFiles.write(file, bytes + option);
                return;
            } catch (KernelError e) {
                if (e.errno() == LibC.EAGAIN) {
                    return; // It fell short.
                } else if (e.errno() != LibC.EINVAL) {
                    throw e;
                }
            }
        }
    }

    /** Its pages come back as it touches them. */
    public static void resume(Cgroup job) {
        resume(job.directory(Controller.FREEZER));
    }

    public static void resumeAllBelow(Cgroup tree) {
        if (tree.has(Controller.FREEZER)) {
            KernelFiles.walk(tree.directory(Controller.FREEZER)).forEach(CgroupSwapper::resume);
        }
    }

    private static void resume(Path directory) {
        if (isHeld(directory)) {
            KernelError.unlessGone(() -> setFrozen(directory, false));
            KernelFiles.setAttribute(directory, HELD, "0");
        }
    }

    private static boolean isHeld(Path directory) {
        return KernelFiles.attribute(directory, HELD).equals(Optional.of("1"));
    }

    /** Written whatever the state reads, since on v1 that may be the tree's freeze and not the job's own. */
    private static void setFrozen(Path directory, boolean frozen) {
        Path v1 = directory.resolve("freezer.state");
        if (Files.exists(v1)) {
            KernelFiles.write(v1, frozen ? "FROZEN" : "THAWED");
        } else {
            KernelFiles.write(directory.resolve("cgroup.freeze"), frozen ? 1 : 0);
        }
    }
}
