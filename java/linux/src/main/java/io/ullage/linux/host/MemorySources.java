package io.ullage.linux.host;

import io.ullage.core.journal.BackendKind;
import io.ullage.linux.kernel.Procfs;
import io.ullage.linux.sampling.SampleFiles;
import java.nio.file.Path;
import java.util.List;

/**
 * Where the guard reads what protected work needs.
 *
 * @param counted the services alone if {@code capacityLimited}, and otherwise the whole, batch included
 * @param excluded the NUMA nodes whose memory is in the machine's figures, and is not Ullage's to lend
 * @param totalBytes more than this cannot be in use
 * @param tops the memory cgroups below which the services are
 * @param surrounding the machine, if it can run out of memory before the whole meets its limit
 */
public record MemorySources(
        SampleFiles counted,
        boolean capacityLimited,
        SampleFiles excluded,
        BackendKind backend,
        long totalBytes,
        List<Path> tops,
        List<Floor> floors,
        SampleFiles surrounding) {
    /** Memory that is kept for a unit, and where to read how much of it the unit uses. */
    public record Floor(long bytes, SampleFiles unit) {}

    /** Whether the whole is the machine, whose figures never lag. */
    public boolean countsMachine() {
        return counted.rows().stream().anyMatch(row -> row.contains(Procfs.MEMINFO));
    }

    public MemorySources withoutFloors() {
        return new MemorySources(counted, capacityLimited, excluded, backend, totalBytes, tops, List.of(), surrounding);
    }

    MemorySources within(SampleFiles machine) {
        return new MemorySources(counted, capacityLimited, excluded, backend, totalBytes, tops, floors, machine);
    }
}
