package io.ullage.cli.pods;

import static com.google.common.base.Strings.emptyToNull;

import io.ullage.agent.rpc.PodSpecMapper;
import io.ullage.api.v1.BandwidthStatus;
import io.ullage.api.v1.CgroupStatus;
import io.ullage.api.v1.ContainerSpec;
import io.ullage.api.v1.ContainerStatus;
import io.ullage.api.v1.HostPath;
import io.ullage.api.v1.PodSpec;
import io.ullage.api.v1.PodStatus;
import io.ullage.api.v1.Variable;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A pod as JSON has it. */
public record PodView(
        String namespace,
        String name,
        String uid,
        boolean admitted,
        @Nullable String reason,
        @Nullable String message,
        String level,
        String qosClass,
        int priority,
        @Nullable Integer pid,
        @Nullable CgroupView cgroup,
        List<ContainerView> containers) {
    /** @param path null for a container */
    public record CgroupView(
            @Nullable String path,
            long cpuShares,
            long cpuWeight,
            @Nullable Long cpuQuotaUsec,
            long cpuPeriodUsec,
            @Nullable Long memoryLimitBytes,
            @Nullable Long pidsLimit) {
        static CgroupView of(CgroupStatus cgroup) {
            return new CgroupView(
                    emptyToNull(cgroup.getPath()),
                    cgroup.getCpuShares(),
                    cgroup.getCpuWeight(),
                    cgroup.hasCpuQuotaUsec() ? cgroup.getCpuQuotaUsec() : null,
                    cgroup.getCpuPeriodUsec(),
                    cgroup.hasMemoryLimitBytes() ? cgroup.getMemoryLimitBytes() : null,
                    cgroup.hasPidsLimit() ? cgroup.getPidsLimit() : null);
        }
    }

    /** @param cpus null, as {@code mems} is, in a pod that was refused */
    public record ContainerView(
            String name,
            String role,
            boolean exclusive,
            @Nullable String cpus,
            @Nullable String mems,
            @Nullable String nic,
            @Nullable BandwidthView bandwidth,
            Map<String, String> requests,
            Map<String, String> limits,
            @Nullable CgroupView cgroup,
            @Nullable Integer oomScoreAdj,
            List<DeviceView> devices,
            Map<String, String> environment,
            List<PathView> mounts,
            List<PathView> deviceNodes,
            List<String> cdiDevices) {
        static ContainerView of(ContainerSpec spec, ContainerStatus status) {
            return new ContainerView(
                    spec.getName(),
                    spec.getRole(),
                    status.getExclusive(),
                    emptyToNull(status.getCpus()),
                    emptyToNull(status.getMems()),
                    emptyToNull(status.getBandwidth().getNic()),
                    status.hasBandwidth() ? BandwidthView.of(status.getBandwidth()) : null,
                    PodSpecMapper.byResource(spec.getRequestsList()),
                    PodSpecMapper.byResource(spec.getLimitsList()),
                    status.hasCgroup() ? CgroupView.of(status.getCgroup()) : null,
                    status.hasOomScoreAdj() ? status.getOomScoreAdj() : null,
                    status.getDevicesList().stream()
                            .map(device -> new DeviceView(
                                    device.getResource(), device.getId(), device.getNumaNodes(), device.getHealthy()))
                            .toList(),
                    status.getEnvironmentList().stream()
                            .collect(Collectors.toMap(
                                    Variable::getName, Variable::getValue, (first, later) -> first, TreeMap::new)),
                    paths(status.getMountsList()),
                    paths(status.getDeviceNodesList()),
                    status.getCdiDevicesList());
        }

        private static List<PathView> paths(List<HostPath> paths) {
            return paths.stream()
                    .map(path -> new PathView(path.getHostPath(), path.getContainerPath(), path.getAccess()))
                    .toList();
        }
    }

    public record BandwidthView(
            long egressMbps,
            long ingressMbps,
            long classId,
            @Nullable String namespaceFile,
            boolean enforced,
            @Nullable String message) {
        static BandwidthView of(BandwidthStatus booked) {
            return new BandwidthView(
                    booked.getEgressMbps(),
                    booked.getIngressMbps(),
                    booked.getClassId(),
                    emptyToNull(booked.getNamespaceFile()),
                    booked.getEnforced(),
                    emptyToNull(booked.getMessage()));
        }
    }

    public record DeviceView(String resource, String id, String numaNodes, boolean healthy) {}

    public record PathView(String hostPath, String containerPath, String access) {}

    public static PodView of(PodStatus status) {
        PodSpec pod = status.getPod();
        return new PodView(
                pod.getNamespace(),
                pod.getName(),
                pod.getUid(),
                status.getAdmitted(),
                emptyToNull(status.getReason()),
                emptyToNull(status.getMessage()),
                status.getLevel(),
                status.getQosClass(),
                pod.getPriority(),
                status.getPid() == 0 ? null : status.getPid(),
                status.hasCgroup() ? CgroupView.of(status.getCgroup()) : null,
                IntStream.range(0, pod.getContainersCount())
                        .mapToObj(i -> ContainerView.of(
                                pod.getContainers(i),
                                status.getAdmitted() ? status.getContainers(i) : ContainerStatus.getDefaultInstance()))
                        .toList());
    }

    public static String fullName(PodStatus status) {
        return status.getPod().getNamespace() + "/" + status.getPod().getName();
    }

    String fullName() {
        return namespace + "/" + name;
    }
}
