package io.ullage.cli.doctor;

import io.ullage.agent.transport.AgentSocket;
import io.ullage.core.settings.KubernetesSettings;
import io.ullage.linux.backend.kubelet.KubeletManagers;
import io.ullage.linux.backend.kubelet.PodCgroups;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/** What {@code serve --kubernetes} would find. Nothing, where no kubelet has run. */
final class KubeletChecks {
    private KubeletChecks() {}

    static List<Finding> of(KubernetesSettings settings, Cgroup root) {
        Optional<String> driver = root.has(Controller.CPU) ? new PodCgroups(root).driver() : Optional.empty();
        if (driver.isEmpty()) {
            return List.of();
        }
        KubeletManagers kubelets = KubeletManagers.of(Path.of(settings.kubeletDir()));
        String hasDriver = "it has the " + driver.get() + " driver, and ";
        return List.of(
                Finding.working("kubelet", hasDriver + "leaves CPUs and memory nodes to Ullage")
                        .degradedUnless(
                                !kubelets.cpus() && !kubelets.memory(),
                                hasDriver + "hands out "
                                        + (kubelets.cpus() ? "CPUs" : "memory nodes")
                                        + " itself; Ullage leaves those to it, and still lends",
                                "to have Ullage place pods, set the kubelet's cpuManagerPolicy and memoryManagerPolicy to none"),
                Finding.working("nri", "containers have their CPUs and limits from their first instruction")
                        .absentUnless(
                                AgentSocket.isSocket(Path.of(settings.nriSocket())),
                                "containers get their CPUs only after they have started, a pod with no place starts anyway, and batch has limits only as a whole pod",
                                "enable NRI in the runtime, or set kubernetes.nriSocket"));
    }
}
