package io.ullage.agent.rpc;

import com.google.protobuf.DiscardUnknownFieldsParser;
import com.google.protobuf.InvalidProtocolBufferException;
import io.ullage.agent.actuator.RunningWorkload;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.agent.devices.DevicePlugins;
import io.ullage.api.kubelet.devices.PluginWire;
import io.ullage.api.v1.BandwidthStatus;
import io.ullage.api.v1.CgroupStatus;
import io.ullage.api.v1.ContainerStatus;
import io.ullage.api.v1.DeviceStatus;
import io.ullage.api.v1.HostPath;
import io.ullage.api.v1.NicDirection;
import io.ullage.api.v1.NicStatus;
import io.ullage.api.v1.PodList;
import io.ullage.api.v1.PodStatus;
import io.ullage.api.v1.Variable;
import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.failure.Failure;
import io.ullage.core.network.Nic;
import io.ullage.core.network.NicAccount;
import io.ullage.core.node.ShapingStatus;
import io.ullage.core.placement.Devices;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What became of pods, as the wire has it. */
public record PodStatusMapper(DesiredCgroups layout, Devices devices, ShapingStatus shaping) {
    static PodStatusMapper of(Snapshot snapshot, DevicePlugins plugins) {
        return new PodStatusMapper(snapshot.layout(), plugins.devices(), snapshot.shaping());
    }

    public PodList list(Stream<PodStatus> pods, List<NicAccount> nics) {
        return PodList.newBuilder()
                .addAllNics(nics.stream().map(this::nic).toList())
                .addAllPods(pods.toList())
                .setReservedCpus(layout.node().reservedCpus().toString())
                .setSharedCpus(layout.sharedPool().toString())
                .build();
    }

    private NicStatus nic(NicAccount account) {
        Nic nic = account.nic();
        Optional<String> unenforced = notEnforced(nic.id());
        NicStatus.Builder status = NicStatus.newBuilder()
                .setId(nic.id())
                .setNumaNodes(nic.numaNodes().toString())
                .addAllAddresses(Objects.requireNonNullElse(nic.addresses(), List.of()))
                .setEgress(direction(account.egress()))
                .setIngress(direction(account.ingress()))
                .setEnforced(unenforced.isEmpty())
                .setMessage(nic.defect()
                        .map(defect -> "it offers nothing, as " + defect)
                        .or(() -> unenforced)
                        .orElse(""));
        Optional.ofNullable(nic.speedMbps()).ifPresent(status::setSpeedMbps);
        return status.build();
    }

    private static NicDirection.Builder direction(NicAccount.Direction books) {
        return NicDirection.newBuilder()
                .setCapacityMbps(books.capacity())
                .setReservationMbps(books.reservation())
                .setAllocatableMbps(books.allocatable())
                .setAllocatedMbps(books.allocated())
                .setFreeMbps(books.free());
    }

    private Optional<String> notEnforced(String nic) {
        return shaping.whyNot(nic, layout.node()).map(why -> "booked, not enforced: " + why);
    }

    private BandwidthStatus.Builder bandwidth(Allocation allocation, Booking booking) {
        Optional<String> unenforced = notEnforced(booking.nic());
        return BandwidthStatus.newBuilder()
                .setNic(booking.nic())
                .setEgressMbps(booking.egressMbps())
                .setIngressMbps(booking.ingressMbps())
                .setClassId(layout.node().settings().network().classIdOf(allocation))
                .setEnforced(unenforced.isEmpty())
                .setMessage(unenforced.orElse(""))
                .setNamespaceFile(
                        layout.node().nic(booking.nic()).map(Nic::namespaceFile).orElse(""));
    }

    public static PodStatus refused(Pod pod, Refusal refusal) {
        return status(pod, Objects.requireNonNullElse(pod.askedLevel(), Level.SHARED))
                .setReason(refusal.reason())
                .setMessage(refusal.message())
                .build();
    }

    PodStatus admitted(RunningWorkload workload) {
        return admitted(workload.allocation(), workload.cgroupPath());
    }

    /** @param cgroupPath null on the process back end */
    public PodStatus admitted(Allocation allocation, @Nullable String cgroupPath) {
        PodStatus.Builder status = status(allocation.pod(), allocation.level())
                .setAdmitted(true)
                .addAllReasons(allocation.grant().reasons());
        Optional.ofNullable(allocation.grant().caveat()).ifPresent(status::setMessage);
        Optional.ofNullable(allocation.process()).map(ProcessId::pid).ifPresent(status::setPid);
        if (cgroupPath != null) {
            status.setCgroup(cgroup(layout.of(allocation)).setPath(cgroupPath));
        }
        List<Container> containers = allocation.pod().containers();
        containers.forEach(container -> status.addContainers(container(allocation, container, cgroupPath != null)));
        return status.setCpus(IdSet.unionOf(containers.stream().map(container -> layout.cpusOf(allocation, container)))
                        .toString())
                .build();
    }

    private static PodStatus.Builder status(Pod pod, Level level) {
        return PodStatus.newBuilder()
                .setPod(PodSpecMapper.spec(pod))
                .setLevel(level.label())
                .setQosClass(pod.qosClass().label());
    }

    private static CgroupStatus.Builder cgroup(CgroupValues values) {
        CgroupStatus.Builder cgroup = CgroupStatus.newBuilder();
        values.get(CgroupSetting.CPU_SHARES).ifPresent(cgroup::setCpuShares);
        values.get(CgroupSetting.CPU_WEIGHT).ifPresent(cgroup::setCpuWeight);
        values.get(CgroupSetting.CPU_PERIOD_USEC).ifPresent(cgroup::setCpuPeriodUsec);
        values.limit(CgroupSetting.CPU_QUOTA_USEC).ifPresent(cgroup::setCpuQuotaUsec);
        values.limit(CgroupSetting.MEMORY_MAX).ifPresent(cgroup::setMemoryLimitBytes);
        values.limit(CgroupSetting.PIDS_MAX).ifPresent(cgroup::setPidsLimit);
        return cgroup;
    }

    private ContainerStatus.Builder container(Allocation allocation, Container container, boolean hasCgroup) {
        Grant.Share share = allocation.grant().of(container);
        ContainerStatus.Builder status = ContainerStatus.newBuilder()
                .setName(container.name())
                .setExclusive(!allocation.ownCpus(container).isEmpty())
                .setCpus(layout.cpusOf(allocation, container).toString())
                .setMems(layout.memsOf(allocation, container).toString());
        layout.oomScoreAdj(allocation, container).ifPresent(status::setOomScoreAdj);
        if (hasCgroup) {
            status.setCgroup(cgroup(layout.of(allocation, container)));
        }
        Optional.ofNullable(share.booking()).ifPresent(booking -> status.setBandwidth(bandwidth(allocation, booking)));
        for (Grant.Lease lease : share.leases()) {
            lease.devices()
                    .forEach(device -> status.addDevices(DeviceStatus.newBuilder()
                            .setResource(lease.resource())
                            .setId(device.id())
                            .setNumaNodes(device.nodes().toString())
                            .setHealthy(devices.isHealthy(lease.resource(), device.id()))));
            Optional.ofNullable(lease.answer()).ifPresent(answer -> Answers.addTo(status, answer));
        }
        return status;
    }

    /** Apart, so that the plugins' protocol is loaded only once there is a device. */
    static final class Answers {
        private Answers() {}

        static PluginWire.ContainerAllocateResponse parse(String base64) {
            try {
                return DiscardUnknownFieldsParser.wrap(PluginWire.ContainerAllocateResponse.parser())
                        .parseFrom(Base64.getDecoder().decode(base64));
            } catch (InvalidProtocolBufferException | IllegalArgumentException e) {
                throw Failure.badInput("a device plugin's stored answer cannot be read: " + Failure.describe(e));
            }
        }

        static void addTo(ContainerStatus.Builder status, String base64) {
            PluginWire.ContainerAllocateResponse answer = parse(base64);
            new TreeMap<>(answer.getEnvsMap())
                    .forEach((name, value) -> status.addEnvironment(
                            Variable.newBuilder().setName(name).setValue(value)));
            answer.getMountsList()
                    .forEach(mount -> status.addMounts(HostPath.newBuilder()
                            .setHostPath(mount.getHostPath())
                            .setContainerPath(mount.getContainerPath())
                            .setAccess(mount.getReadOnly() ? "ro" : "rw")));
            answer.getDevicesList()
                    .forEach(node -> status.addDeviceNodes(HostPath.newBuilder()
                            .setHostPath(node.getHostPath())
                            .setContainerPath(node.getContainerPath())
                            .setAccess(node.getPermissions())));
            answer.getCdiDevicesList().forEach(device -> status.addCdiDevices(device.getName()));
        }
    }
}
