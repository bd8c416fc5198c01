package io.ullage.agent.conductor;

import io.ullage.agent.lifecycle.Placed;
import io.ullage.core.settings.Settings;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Level;
import io.ullage.linux.sampling.Sources;
import java.util.List;
import java.util.Map;

/** The conductor's state at one moment, for any thread to read. */
public record Snapshot(Settings settings, Capacity capacity, List<Placed> workloads, Map<Level, Sources> levels) {}
