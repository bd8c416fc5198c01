package io.ullage.core.workload;

/** A process. Its start time, in clock ticks since boot, tells it from a later one with the same pid. */
public record ProcessId(int pid, long startTicks) {}
