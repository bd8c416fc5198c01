package io.ullage.linux.backend;

import io.ullage.linux.sampling.Sources;
import java.nio.file.Path;
import java.util.Map;

/**
 * What the guard reads. Protected use is the use of the whole less batch's.
 *
 * @param cpu the CPU time of the whole. Of /proc/stat, only the CPUs that Ullage may use count
 * @param coarseCpu whether that time is counted in ticks, so that one short interval of it means little
 * @param stalls the {@code cpu.pressure} or {@code schedstat} of protected work, by a name for people
 */
public record Signals(Sources cpu, boolean coarseCpu, Sources memory, Sources batch, Map<String, Path> stalls) {}
