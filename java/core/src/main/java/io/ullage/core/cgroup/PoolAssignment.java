package io.ullage.core.cgroup;

import io.ullage.core.topology.IdSet;
import java.util.Map;

/**
 * Where the advisor departs from one pool that batch overlaps wholly.
 *
 * @param cpusByUid the shared pods that are on a part of the shared CPUs
 * @param withheld the CPUs that batch is kept off. If that is all of them, it is held at its floor
 */
public record PoolAssignment(Map<String, IdSet> cpusByUid, IdSet withheld) {
    public static final PoolAssignment NONE = new PoolAssignment(Map.of(), IdSet.EMPTY);
}
