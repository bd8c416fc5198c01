package io.ullage.linux.host;

import io.ullage.core.node.Machine;
import io.ullage.core.settings.Settings;

/** Finds how much the host has for Ullage's workloads, and where to read how much of that is in use. For one thread. */
public interface HostProbe {
    /** The host at one moment. */
    record HostState(Machine machine, GuardSources guardSources) {}

    /** @param thorough whether to look at what seldom changes too, such as huge pages and NICs */
    HostState read(Settings settings, boolean thorough);
}
