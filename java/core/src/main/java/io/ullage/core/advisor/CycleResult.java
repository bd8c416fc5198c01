package io.ullage.core.advisor;

import io.ullage.core.eviction.EvictionDecision;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.workload.PendingEvent;
import java.util.List;

/** One sample, and all that was decided on it. */
public record CycleResult(NodeSample sample, Advice advice, EvictionDecision decision, List<PendingEvent> events) {}
