package io.ullage.cli.demo;

import org.jspecify.annotations.Nullable;

/**
 * What one turn measured.
 *
 * @param latency null if the service was killed
 * @param batchShare of the CPU or the memory that the service left unused, or of the link while it was idle
 * @param lostCpuSeconds all the CPU time of the jobs that were killed
 * @param throughput null but for the network and the disk
 */
record TrialResult(
        Service.@Nullable Latency latency,
        double batchCpuSeconds,
        double batchShare,
        int jobsKilled,
        double lostCpuSeconds,
        @Nullable Throughput throughput) {
    /** In Mbps of payload, as it arrived. */
    record Throughput(double service, double batch, double batchWhileIdle) {}
}
