package io.ullage.katalyst;

import io.ullage.core.hints.HintConstraint;
import io.ullage.core.workload.Resources;

/** The resources that there is a plugin for. */
enum Resource {
    CPU(Resources.CPU, Resources.CPU, "qrm_cpu_plugin_dynamic.sock"),
    MEMORY(Resources.MEMORY, Resources.MEMORY, "qrm_memory_plugin_dynamic.sock"),
    BANDWIDTH("resource.katalyst.kubewharf.io/net_bandwidth", Resources.BANDWIDTH, "qrm_network_plugin_static.sock");

    final String wireName;
    final String ownName;
    final String socket;

    Resource(String wireName, String ownName, String socket) {
        this.wireName = wireName;
        this.ownName = ownName;
        this.socket = socket;
    }

    /** Whether an amount of this name is its to give, as the reclaimed ones are. */
    boolean covers(String name) {
        return name.equals(ownName)
                || name.equals(
                        this == CPU ? Resources.RECLAIMED_CPU : this == MEMORY ? Resources.RECLAIMED_MEMORY : ownName);
    }

    boolean isNeededBy(HintConstraint need) {
        return this == BANDWIDTH
                ? need.anyWidth()
                : need.stocks().get(0).resource().equals(ownName);
    }
}
