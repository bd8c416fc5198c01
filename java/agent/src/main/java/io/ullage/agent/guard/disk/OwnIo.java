package io.ullage.agent.guard.disk;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.IoBytes;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.CgroupMounts;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.disk.BlockIo;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.process.ProcessWrites;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Tells the agent's own I/O from the rest of the cgroup that holds it. It syncs its state for each job and reads its
 * own code, and those waits must not cost batch the disk.
 */
final class OwnIo {
    /** A sync of one page also writes the filesystem's log, which is charged to the cgroup but not to the process. */
    private static final int AMPLIFICATION = 16;

    /** The cgroup may be charged some ticks after the agent. No more than this can hide a service's I/O. */
    private static final long MOST_PENDING_BYTES = Amounts.MIB / 4;

    private final Supplier<Map<String, IoBytes>> cgroup;
    private final Supplier<IoBytes> agent;
    private Map<String, IoBytes> cgroupBefore;
    private IoBytes agentBefore;

    /** A sync may be under way at the start. */
    private IoBytes pending = new IoBytes(0, MOST_PENDING_BYTES);

    /** Both give the bytes so far, the first for each device. */
    OwnIo(Supplier<Map<String, IoBytes>> cgroup, Supplier<IoBytes> agent) {
        this.cgroup = cgroup;
        this.agent = agent;
        agentBefore = agent.get();
        cgroupBefore = cgroup.get();
    }

    /** Returns null if the agent is not in that cgroup or below it. */
    static @Nullable OwnIo in(Cgroup cgroup, CgroupMounts mounts) {
        Cgroup own = mounts.of(Procfs.ownPid());
        return own.has(Controller.UNIFIED)
                        && own.directory(Controller.UNIFIED).startsWith(cgroup.directory(Controller.UNIFIED))
                ? new OwnIo(new BlockIo(cgroup)::bytes, () -> ProcessWrites.diskBytesOf(Procfs.ownPid()))
                : null;
    }

    /** Returns whether it accounts for all that the cgroup has done since the last call. */
    boolean explainsAll() {
        // The agent is read last, so that its counters cover whatever the cgroup has been charged with.
        Map<String, IoBytes> cgroupNow = cgroup.get();
        IoBytes agentNow = agent.get();
        IoBytes own = agentNow.minus(agentBefore);
        IoBytes left = new IoBytes(pending.read() + own.read(), pending.written() + AMPLIFICATION * own.written())
                .minus(growth(cgroupBefore, cgroupNow));
        cgroupBefore = cgroupNow;
        agentBefore = agentNow;
        pending = new IoBytes(carried(left.read()), carried(left.written()));
        return left.read() >= 0 && left.written() >= 0;
    }

    /** A request through LVM or RAID is counted for each device on its way, so the busiest stands for all. */
    private static IoBytes growth(Map<String, IoBytes> before, Map<String, IoBytes> now) {
        return now.entrySet().stream()
                .map(device -> device.getValue().minus(before.getOrDefault(device.getKey(), IoBytes.NONE)))
                .reduce(IoBytes.NONE, IoBytes::atLeast);
    }

    private static long carried(long leftBytes) {
        return Math.max(0, Math.min(MOST_PENDING_BYTES, leftBytes));
    }
}
