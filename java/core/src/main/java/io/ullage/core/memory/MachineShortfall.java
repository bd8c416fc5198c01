package io.ullage.core.memory;

/**
 * How far a machine falls short of the limit of a cgroup in it, because of what lies outside that cgroup.
 *
 * @param lendableBytes the part of the limit that others need
 * @param freeBytes the part of the limit that others fill, if only with cache
 */
public record MachineShortfall(long lendableBytes, long freeBytes) {
    public static final MachineShortfall NONE = new MachineShortfall(0, 0);

    public static MachineShortfall of(MemoryAccount machine, long machineBytes, MemoryAccount cgroup, long limitBytes) {
        // The cgroup's statistics lag, and its growth must not be counted a second time as that of the others.
        MemoryAccount others = machine.minus(cgroup.sorted());
        long reserved = machineBytes - limitBytes;
        return new MachineShortfall(
                Math.max(0, others.held() + others.mapped() - reserved), Math.max(0, others.usage() - reserved));
    }
}
