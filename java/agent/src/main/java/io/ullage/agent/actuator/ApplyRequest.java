package io.ullage.agent.actuator;

import io.ullage.core.workload.Allocation;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Allocations that are to be made durable and real, all or none.
 *
 * @param running whether their workloads run already, as after a repair or a discovery, so that a cgroup that cannot be
 *     written is no reason to go back
 * @param done completed on the actuator's thread
 */
public record ApplyRequest(
        List<Allocation> allocations, boolean running, CompletableFuture<List<RunningWorkload>> done) {}
