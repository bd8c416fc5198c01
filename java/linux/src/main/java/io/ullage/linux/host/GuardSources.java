package io.ullage.linux.host;

import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.SampleFiles;
import java.util.List;

/**
 * What the guard reads. Protected use is the use of the whole less batch's.
 *
 * @param cpu the CPU time of the whole. Of /proc/stat, only the CPUs that Ullage may use count
 * @param coarseCpu whether that time is counted in ticks, so that one short interval of it means little
 * @param capacityLimited whether only the CPU time and stall of Ullage's own workloads count
 * @param quotaLimited whether the whole is a slice or a quota, which work on any CPU draws on
 */
public record GuardSources(
        SampleFiles cpu,
        boolean coarseCpu,
        MemorySources memory,
        SampleFiles batch,
        boolean capacityLimited,
        boolean quotaLimited) {

    static final SampleFiles PER_CPU = SampleFiles.row(List.of(Procfs.CPU_TIMES));

    /** For when only some CPUs are lent, so that the use of the others must not count. */
    public GuardSources onSomeCpus() {
        return quotaLimited ? this : new GuardSources(PER_CPU, true, memory, batch, false, false);
    }

    public GuardSources withoutFloors() {
        return new GuardSources(cpu, coarseCpu, memory.withoutFloors(), batch, capacityLimited, quotaLimited);
    }
}
