package io.ullage.core.advisor;

import io.ullage.core.cgroup.PoolAssignment;
import io.ullage.core.nodesample.Pool;
import java.util.List;
import java.util.SortedMap;

/**
 * The advisor's answer to one sample.
 *
 * @param pools those of services, then batch's as it is after any squeeze, and the reserve if there is one
 */
public record Advice(
        List<Pool> pools,
        PoolAssignment layout,
        Headroom headroom,
        SortedMap<Integer, Headroom> headroomByNode,
        MemoryAdvice memory) {}
