package io.ullage.agent.launch;

import io.ullage.agent.queue.Launcher;
import io.ullage.api.v1.ContainerStatus;
import io.ullage.api.v1.PodStatus;
import io.ullage.api.v1.Variable;
import io.ullage.core.workload.WorkloadNames;
import io.ullage.linux.process.ProcessTreeTracker;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Builds the order on which a launcher becomes its command: the variables that it gains, and any warnings. */
final class ExecOrder {
    private ExecOrder() {}

    static Frame of(PodStatus status, String containerName, ReportReader.Agent agent, Launcher.@Nullable Hints hints) {
        ContainerStatus container = status.getContainersList().stream()
                .filter(each -> each.getName().equals(containerName))
                .findFirst()
                .orElseThrow();
        Frame order = new Frame().with("do", "exec");
        warnings(status, container, agent).forEach(warning -> order.with("say", WorkloadNames.harmless(warning)));
        BiConsumer<String, Object> set = (name, value) -> order.with("env", name + "=" + value);
        container.getEnvironmentList().stream()
                .filter(ExecOrder::isValid)
                .forEach(variable -> set.accept(variable.getName(), variable.getValue()));
        set.accept(ProcessTreeTracker.MARKER, status.getPod().getUid());
        set.accept(ProcessTreeTracker.CONTAINER_MARKER, containerName);
        if (container.hasBandwidth()) {
            set.accept("ULLAGE_NIC", container.getBandwidth().getNic());
        }
        if (hints != null) {
            set.accept("ULLAGE_ATTEMPT", hints.attempt());
            set.accept("ULLAGE_MEMORY_BYTES", hints.memoryBytes());
            set.accept("ULLAGE_CPUS", hints.cpus());
            order.with("rss", hints.memoryBytes());
        }
        return order;
    }

    private static boolean isValid(Variable variable) {
        return variable.getName().matches("[A-Za-z_]\\w*");
    }

    private static List<String> warnings(PodStatus status, ContainerStatus container, ReportReader.Agent agent) {
        List<String> warnings = new ArrayList<>();
        if (agent.observing()) {
            warnings.add("the agent only observes, so this command runs unconfined");
        } else if (!agent.limitsCgroups()
                && status.getPod().getContainersList().stream()
                        .flatMap(each -> each.getLimitsList().stream())
                        .anyMatch(limit -> !limit.getResource().contains("/"))) {
            warnings.add("the agent has no cgroups, so the pod's limits are not enforced");
        }
        if (container.hasBandwidth() && !container.getBandwidth().getEnforced()) {
            warnings.add("its bandwidth on " + container.getBandwidth().getNic() + " is "
                    + container.getBandwidth().getMessage());
        }
        if (!status.getMessage().isEmpty()) {
            warnings.add(status.getMessage());
        }
        container.getDevicesList().stream()
                .filter(device -> !device.getHealthy())
                .forEach(device -> warnings.add(
                        "its device " + device.getId() + " of " + device.getResource() + " is not healthy"));
        container.getEnvironmentList().stream()
                .filter(variable -> !isValid(variable))
                .forEach(variable -> warnings.add("a device plugin's variable '" + variable.getName()
                        + "' is left out, since a shell cannot set it"));
        return warnings;
    }
}
