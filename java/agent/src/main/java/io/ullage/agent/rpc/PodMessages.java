package io.ullage.agent.rpc;

import io.ullage.agent.lifecycle.Placed;
import io.ullage.api.v1.AdmitRequest;
import io.ullage.api.v1.CgroupStatus;
import io.ullage.api.v1.ContainerSpec;
import io.ullage.api.v1.PodSpec;
import io.ullage.api.v1.PodStatus;
import io.ullage.api.v1.ResourceAmount;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.failure.Failure;
import io.ullage.core.workload.Admission;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Capacity;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Resources;
import io.ullage.linux.kernel.KernelFiles;
import io.ullage.linux.process.ProcessStat;
import io.ullage.linux.process.Procfs;
import io.ullage.linux.systemd.Systemd;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Pods, to and from the wire. */
public final class PodMessages {
    private static final long MAX_GRACE_MILLIS = TimeUnit.DAYS.toMillis(3650);

    private PodMessages() {}

    static Allocation allocation(AdmitRequest request) {
        PodSpec spec = request.getPod();
        var pod = new Pod(
                spec.getUid(),
                spec.getNamespace().isEmpty() ? Pod.DEFAULT_NAMESPACE : spec.getNamespace(),
                spec.getName(),
                spec.getLevel().isEmpty() ? Level.SHARED : Level.labelled(spec.getLevel()),
                spec.getPriority(),
                spec.hasGraceMillis()
                        ? Duration.ofMillis(Math.min(spec.getGraceMillis(), MAX_GRACE_MILLIS))
                        : Pod.DEFAULT_GRACE,
                spec.getContainersList().stream()
                        .map(container -> new Container(
                                container.getName(),
                                Resources.parse(byResource(container.getRequestsList())),
                                Resources.parse(byResource(container.getLimitsList()))))
                        .toList());
        return new Allocation(pod, request.getPid() == 0 ? null : process(request.getPid()));
    }

    private static ProcessId process(int pid) {
        ProcessStat stat = ProcessStat.ofLiving(pid)
                .orElseThrow(() -> Failure.badInput(
                        "there is no process " + pid + "; the caller must share the agent's pid namespace"));
        boolean isThread = !KernelFiles.readAfter(Procfs.of(pid).resolve("status"), "Tgid:")
                .contains(Integer.toString(pid));
        if (stat.isKernelThread() || isThread || pid == Procfs.ownPid() || (pid == 1 && Systemd.isRunning())) {
            throw Failure.badInput(pid + " is a thread, systemd or the agent itself; give the pid of a workload");
        }
        return stat.id();
    }

    public static PodSpec spec(Pod pod) {
        PodSpec.Builder spec = PodSpec.newBuilder()
                .setUid(pod.uid())
                .setNamespace(pod.namespace())
                .setName(pod.name())
                .setLevel(pod.level().label())
                .setPriority(pod.priority())
                .setGraceMillis(pod.grace().toMillis());
        for (Container container : pod.containers()) {
            spec.addContainers(ContainerSpec.newBuilder()
                    .setName(container.name())
                    .addAllRequests(amounts(container.requests()))
                    .addAllLimits(amounts(container.limits())));
        }
        return spec.build();
    }

    private static List<ResourceAmount> amounts(Resources resources) {
        return resources.toText().entrySet().stream()
                .map(amount -> ResourceAmount.newBuilder()
                        .setResource(amount.getKey())
                        .setQuantity(amount.getValue())
                        .build())
                .toList();
    }

    public static Map<String, String> byResource(List<ResourceAmount> amounts) {
        return amounts.stream()
                .collect(Collectors.toMap(
                        ResourceAmount::getResource,
                        ResourceAmount::getQuantity,
                        (first, second) -> {
                            throw Failure.badInput(
                                    "one resource is given as both " + first + " and " + second + "; keep one");
                        },
                        TreeMap::new));
    }

    static PodStatus refused(Pod pod, Admission.Refusal refusal) {
        return status(pod)
                .setReason(refusal.reason())
                .setMessage(refusal.message())
                .build();
    }

    static PodStatus admitted(Placed workload, Capacity capacity) {
        Allocation allocation = workload.allocation();
        PodStatus.Builder status = status(allocation.pod())
                .setAdmitted(true)
                .setCpus(capacity.cpus().toString());
        if (allocation.process() != null) {
            status.setPid(allocation.process().pid());
        }
        if (workload.cgroupPath() != null) {
            CgroupValues values = CgroupValues.of(allocation.pod());
            CgroupStatus.Builder cgroup =
                    status.getCgroupBuilder().setPath(workload.cgroupPath()).setCpuShares(values.cpuShares());
            Optional.ofNullable(values.cpuQuotaUsec()).ifPresent(cgroup::setCpuQuotaUsec);
            Optional.ofNullable(values.memoryLimitBytes()).ifPresent(cgroup::setMemoryLimitBytes);
        }
        return status.build();
    }

    private static PodStatus.Builder status(Pod pod) {
        return PodStatus.newBuilder()
                .setPod(spec(pod))
                .setQosClass(pod.qosClass().label());
    }
}
