package io.ullage.agent.actuator;

import io.ullage.core.settings.Settings;
import java.util.List;
import java.util.Set;

/**
 * What the actuator is to look at.
 *
 * @param thorough whether to look at what seldom changes too, such as huge pages
 * @param terminating the uids of those among the workloads that are being ended, whose cgroups are left as they are
 */
public record InspectionRequest(
        Settings settings, boolean thorough, List<RunningWorkload> workloads, Set<String> terminating) {}
