package io.ullage.agent.eviction;

/**
 * What the conductor ends workloads with.
 *
 * @param local sends the signals of a deletion
 * @param evictor carries out evictions; the same one for an agent that runs alone
 */
public record EvictionParts(Evictor local, Evictor evictor, BatchMemory memory) {}
