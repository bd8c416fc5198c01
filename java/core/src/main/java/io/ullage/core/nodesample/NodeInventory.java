package io.ullage.core.nodesample;

import java.util.List;

/** The part of a sample that seldom changes. */
public record NodeInventory(NodeResources resources, List<WorkloadInfo> workloads) {}
