package io.ullage.core.advice;

import io.ullage.core.cgroup.Pools;
import java.util.List;
import java.util.SortedMap;

/**
 * The advisor's answer to one scene.
 *
 * @param pools those of services, then batch's as it is after any squeeze, and the reserve if there is one
 */
public record Advice(
        List<Pool> pools,
        Pools layout,
        Headroom headroom,
        SortedMap<Integer, Headroom> headroomByNode,
        MemoryAdvice memory) {}
