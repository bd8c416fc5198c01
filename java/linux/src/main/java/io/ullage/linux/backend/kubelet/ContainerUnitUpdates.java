package io.ullage.linux.backend.kubelet;

import io.ullage.core.topology.IdSet;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.kernel.Procfs;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.regex.Pattern;

/**
 * Holds back a container's cpusets from systemd until runc has started it. At any change to a unit, systemd replaces
 * its device filter. A new container fails to start if runc is replacing that filter just then. Not thread-safe.
 */
final class ContainerUnitUpdates {
    private static final Pattern RUNC_INIT = Pattern.compile("[^\\x00]*runc[^\\x00/]*\\x00init");

    private final BiConsumer<String, Map<String, IdSet>> sender;
    private final Map<Cgroup, Map<String, IdSet>> waiting = new HashMap<>();

    /** @param sender takes a unit, and its masks by property */
    ContainerUnitUpdates(BiConsumer<String, Map<String, IdSet>> sender) {
        this.sender = sender;
    }

    void put(Cgroup container, Map<String, IdSet> masks) {
        waiting.remove(container);
        if (hasStarted(container)) {
            sender.accept(PodCgroups.unitOf(container), masks);
        } else if (container.exists()) {
            waiting.put(container, masks);
        }
    }

    /** Sends what can now be sent, and forgets the containers that have gone. */
    void retry() {
        Map.copyOf(waiting).forEach(this::put);
    }

    private static boolean hasStarted(Cgroup container) {
        return container.pids().stream()
                .flatMap(pid -> KernelFiles.read(Procfs.of(pid).resolve("cmdline")).stream())
                .anyMatch(command ->
                        !command.isEmpty() && !RUNC_INIT.matcher(command).matches());
    }
}
