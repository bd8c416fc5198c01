package io.ullage.core.journal;

import io.ullage.core.topology.IdSet;

/** A process's own standing with the CPU, disk and memory schedulers, in the kernel's numbers. */
public record Priorities(int schedulerPolicy, int nice, int ioPriority, int oomScoreAdj, IdSet affinity) {}
