package io.ullage.core.nodesample;

import io.ullage.core.topology.IdSet;

/**
 * Some CPUs, and what the services on them need.
 *
 * @param estimateMillicores 0 for batch's pool and the reserve
 */
public record Pool(String name, IdSet cpus, long estimateMillicores) {}
