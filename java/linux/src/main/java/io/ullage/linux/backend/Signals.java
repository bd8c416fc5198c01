package io.ullage.linux.backend;

import io.ullage.linux.sampling.Sources;

/**
 * What the guard reads. Protected use is the use of the whole less batch's.
 *
 * @param cpu the CPU time of the whole. Of /proc/stat, only the CPUs that Ullage may use count
 * @param coarseCpu whether that time is counted in ticks, so that one short interval of it means little
 * @param cpuSliced whether only the CPU time and stall of Ullage's own workloads count
 */
public record Signals(Sources cpu, boolean coarseCpu, Sources memory, Sources batch, boolean cpuSliced) {}
