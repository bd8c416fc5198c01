package io.ullage.core.workload;

import io.ullage.core.topology.IdSet;

/**
 * One unit of a device plugin's resource.
 *
 * @param nodes the NUMA nodes that it is near; empty if the plugin does not say
 */
public record Device(String id, IdSet nodes) {}
