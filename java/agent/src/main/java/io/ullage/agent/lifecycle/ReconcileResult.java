package io.ullage.agent.lifecycle;

import io.ullage.core.node.Node;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Release;
import io.ullage.linux.backend.GuardSources;
import io.ullage.linux.sampling.Sources;
import java.util.List;
import java.util.Map;

/**
 * What the actuator has found.
 *
 * @param changed the workloads that it has come upon, or whose files are different now
 * @param released those that have gone since the last survey
 */
public record ReconcileResult(
        Node node,
        GuardSources signals,
        Map<Level, Sources> levels,
        List<RunningWorkload> changed,
        List<Release> released) {}
