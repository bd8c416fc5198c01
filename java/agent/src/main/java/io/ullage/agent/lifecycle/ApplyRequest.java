package io.ullage.agent.lifecycle;

import io.ullage.core.workload.Allocation;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Allocations to be made durable and real.
 *
 * @param repair whether they replace ones that can no longer stand, so that there is nothing to go back to. Otherwise
 *     it is all of them or none
 * @param done completed on the actuator's thread
 */
public record ApplyRequest(
        List<Allocation> allocations, boolean repair, CompletableFuture<List<RunningWorkload>> done) {}
