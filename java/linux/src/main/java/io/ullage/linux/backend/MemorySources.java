package io.ullage.linux.backend;

import io.ullage.core.undo.BackendKind;
import io.ullage.linux.sampling.Sources;
import java.util.List;

/**
 * Where the guard reads what protected work needs.
 *
 * @param counted the services alone if {@code sliced}, and otherwise the whole, batch included
 * @param excluded the NUMA nodes whose memory is in the machine's figures, and is not Ullage's to lend
 * @param totalBytes more than this cannot be in use
 * @param mappedBytes the services' mapped cache, summed cgroup by cgroup, where shared memory hides it in the whole's
 */
public record MemorySources(
        Sources counted,
        boolean sliced,
        Sources excluded,
        BackendKind backend,
        long totalBytes,
        long mappedBytes,
        List<Floor> floors) {
    /** Memory that is kept for a unit, and where to read how much of it the unit uses. */
    public record Floor(long bytes, Sources unit) {}

    public MemorySources withoutFloors() {
        return new MemorySources(counted, sliced, excluded, backend, totalBytes, mappedBytes, List.of());
    }
}
