package io.ullage.agent.actuator;

import io.ullage.core.node.Node;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Level;
import io.ullage.linux.host.GuardSources;
import io.ullage.linux.sampling.SampleFiles;
import java.util.List;
import java.util.Map;

/**
 * What the actuator has found on the host. The conductor decides what follows from it.
 *
 * @param located the workloads whose files have been found anew
 * @param ended those that have no process left
 * @param discovered those that run in Ullage's trees and have no record
 * @param periodNs how soon the next is needed, unless the kernel signals a change
 */
public record Inspection(
        Node node,
        GuardSources guardSources,
        Map<Level, SampleFiles> levels,
        List<RunningWorkload> located,
        List<Allocation> ended,
        List<Allocation> discovered,
        long periodNs) {}
