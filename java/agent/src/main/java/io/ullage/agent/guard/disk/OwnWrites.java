package io.ullage.agent.guard.disk;

import io.ullage.core.quantity.Amounts;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessWrites;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Tells the agent's own writes from the other I/O of the cgroup that holds it. It syncs its state for each job, and
 * those waits must not cost batch the disk.
 */
final class OwnWrites {
    /** A sync of one page also writes the filesystem's log, which is charged to the cgroup but not to the process. */
    private static final int AMPLIFICATION = 16;

    /** A write may reach the disk some ticks later. No more than this can hide a service's writes. */
    private static final long MOST_PENDING_BYTES = Amounts.MIB / 4;

    private final LongSupplier agentWritten;
    private final LongSupplier cgroupRead;
    private long written;
    private long read;
    private long pendingBytes;

    /** Both give the bytes so far. */
    OwnWrites(LongSupplier agentWritten, LongSupplier cgroupRead) {
        this.agentWritten = agentWritten;
        this.cgroupRead = cgroupRead;
        written = agentWritten.getAsLong();
        read = cgroupRead.getAsLong();
    }

    /** Returns null if the agent is not in that cgroup or below it. */
    static @Nullable OwnWrites in(Cgroup cgroup, CgroupMounts mounts) {
        Cgroup own = mounts.of(Procfs.ownPid());
        return own.has(Controller.UNIFIED)
                        && own.directory(Controller.UNIFIED).startsWith(cgroup.directory(Controller.UNIFIED))
                ? new OwnWrites(() -> ProcessWrites.storedBy(Procfs.ownPid()), new BlockIo(cgroup)::bytesRead)
                : null;
    }

    /** Returns whether they account for all that the cgroup has done since the last call, which is that many bytes. */
    boolean explain(long cgroupBytes) {
        long writtenBefore = written;
        long readBefore = read;
        written = agentWritten.getAsLong();
        read = cgroupRead.getAsLong();
        long leftBytes = pendingBytes + AMPLIFICATION * Math.max(0, written - writtenBefore) - cgroupBytes;
        pendingBytes = Math.max(0, Math.min(MOST_PENDING_BYTES, leftBytes));
        return leftBytes >= 0 && read == readBefore;
    }
}
