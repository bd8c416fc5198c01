package io.ullage.cli.demo;

import org.jspecify.annotations.Nullable;

/**
 * What one turn measured.
 *
 * @param latency null if the service was killed
 * @param batchShare of the CPU or the memory that the service left unused
 */
record Turn(Service.@Nullable Latency latency, double batchCpuSeconds, double batchShare, int jobsKilled) {}
