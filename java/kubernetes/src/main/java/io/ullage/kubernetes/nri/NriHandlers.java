package io.ullage.kubernetes.nri;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import io.ullage.agent.AgentContext;
import io.ullage.agent.state.Ledger;
import io.ullage.api.nri.NriWire;
import io.ullage.api.nri.Ttrpc;
import io.ullage.core.cgroup.CgroupSetting;
import io.ullage.core.cgroup.CgroupValues;
import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.cgroup.DesiredCgroups;
import io.ullage.core.placement.Devices;
import io.ullage.core.placement.Placer;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Event;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Refusal;
import io.ullage.kubernetes.pods.PodReconciler;
import io.ullage.linux.backend.kubelet.KubeletManagers;
import io.ullage.linux.process.ProcessPriorities;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/**
 * Answers the runtime's NRI requests, in any order. It writes no cgroup, and never waits for the API server. It waits
 * only for a pod's admission, and for three quarters of the runtime's timeout at most.
 */
final class NriHandlers {
    private static final int RUN_POD = 1;
    private static final int CREATE_CONTAINER = 4;
    private static final int START_CONTAINER = 6;
    private static final int UPDATE_CONTAINER = 8;
    private static final long USUAL_TIMEOUT_NS = TimeUnit.SECONDS.toNanos(2);

    /** Fails the request, so that the container is not created. */
    static final class RefusedException extends RuntimeException {
        RefusedException(String why) {
            super(why, null, false, false);
        }
    }

    private final PodReconciler reconciler;
    private final AgentContext agent;
    private final String node;
    private final Map<String, NriWire.PodSandbox> syncedPods = new HashMap<>();
    private final List<NriWire.Container> syncedContainers = new ArrayList<>();

    NriHandlers(PodReconciler reconciler, AgentContext agent, String node) {
        this.reconciler = reconciler;
        this.agent = agent;
        this.node = node;
    }

    /** Loads the classes that the first event needs, so that the runtime does not wait for them. */
    @SuppressWarnings("IgnoredPureGetter")
    void warmUp() {
        NriWire.Container.Builder container = NriWire.Container.newBuilder().setName("main");
        container
                .getLinuxBuilder()
                .getResourcesBuilder()
                .getCpuBuilder()
                .getSharesBuilder()
                .setValue(1024);
        NriWire.PodSandbox pod = NriWire.PodSandbox.newBuilder()
                .setUid("a")
                .setNamespace("a")
                .setName("a")
                .putAnnotations("ullage.io/qos", "dedicated")
                .build();
        Pod partial = NriPodMapper.with(null, pod, container.build(), node);
        Placer.place(partial, Grant.NONE, agent.snapshot().node(), List.of(), Devices.NONE);
        var allocation = new Allocation(partial, Grant.NONE, null);
        Ledger.label(allocation);
        NriWire.SynchronizeResponse.newBuilder()
                .addUpdate(update(container.build(), resources(allocation, partial.mainContainer(), true)))
                .build()
                .toByteString();
        NriWire.SynchronizeRequest.newBuilder()
                .addPods(pod)
                .addContainers(container)
                .build()
                .toByteString();
    }

    /** Returns the reply, or nothing for a method that is not served. */
    Optional<Message> handle(Ttrpc.Request request) throws InvalidProtocolBufferException {
        ByteString payload = request.getPayload();
        long timeoutNs = (request.getTimeoutNano() > 0 ? request.getTimeoutNano() : USUAL_TIMEOUT_NS) * 3 / 4;
        return Optional.ofNullable(
                switch (request.getMethod()) {
                    case "Configure" -> configure(NriWire.ConfigureRequest.parseFrom(payload));
                    case "Synchronize" -> synchronize(NriWire.SynchronizeRequest.parseFrom(payload));
                    case "CreateContainer" -> create(NriWire.ContainerRequest.parseFrom(payload), timeoutNs);
                    case "UpdateContainer" -> update(NriWire.ContainerRequest.parseFrom(payload));
                    case "RunPodSandbox" -> onStateChange(RUN_POD, podIn(payload), timeoutNs);
                    case "StartContainer" -> onStateChange(START_CONTAINER, podIn(payload), timeoutNs);
                    case "StateChange" -> {
                        var change = NriWire.StateChangeEvent.parseFrom(payload);
                        yield onStateChange(change.getEvent(), change.getPod(), timeoutNs);
                    }
                    default -> null;
                });
    }

    private static NriWire.PodSandbox podIn(ByteString payload) throws InvalidProtocolBufferException {
        return NriWire.ContainerRequest.parseFrom(payload).getPod();
    }

    /** Subscribes to no stop or removal. Some of those are never sent, so they are read from the cgroups. */
    private Message configure(NriWire.ConfigureRequest runtime) {
        syncedPods.clear();
        syncedContainers.clear();
        String name = runtime.getRuntimeName() + " " + runtime.getRuntimeVersion();
        agent.events().add(Event.Kind.OFFERED, null, "NRI is connected to " + name);
        return NriWire.ConfigureResponse.newBuilder()
                .setEvents(IntStream.of(RUN_POD, CREATE_CONTAINER, START_CONTAINER, UPDATE_CONTAINER)
                        .map(event -> 1 << (event - 1))
                        .sum())
                .build();
    }

    private Message synchronize(NriWire.SynchronizeRequest part) {
        part.getPodsList().forEach(pod -> syncedPods.put(pod.getId(), pod));
        syncedContainers.addAll(part.getContainersList());
        var reply = NriWire.SynchronizeResponse.newBuilder().setMore(part.getMore());
        if (!part.getMore()) {
            for (NriWire.Container container : syncedContainers) {
                NriWire.PodSandbox pod = syncedPods.get(container.getPodSandboxId());
                if (pod != null) {
                    agent.events().attempt(() -> repair(pod, container).ifPresent(reply::addUpdate));
                }
            }
            syncedPods.clear();
            syncedContainers.clear();
        }
        return reply.build();
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A new pod's cgroups are written once it has been admitted.
    private Optional<NriWire.ContainerUpdate> repair(NriWire.PodSandbox pod, NriWire.Container container) {
        report(pod, container, false);
        NriWire.LinuxResources present = container.getLinux().getResources();
        return wanted(pod, container, !present.getCpu().getCpus().isEmpty())
                .filter(wanted -> !present.toBuilder().mergeFrom(wanted).build().equals(present))
                .map(wanted -> update(container, wanted));
    }

    private CompletableFuture<Optional<Refusal>> report(
            NriWire.PodSandbox pod, NriWire.Container container, boolean isStarting) {
        Map<String, String> names = Map.of(container.getId(), container.getName());
        agent.pods().nameContainers(pod.getUid(), names, agent.conductor().actuating());
        return reconciler.onRuntimeEvent(
                pod.getUid(), known -> NriPodMapper.with(known, pod, container, node), isStarting, false);
    }

    private Message onStateChange(int event, NriWire.PodSandbox pod, long timeoutNs) {
        if (event == RUN_POD) {
            await(reconciler.onRuntimeEvent(pod.getUid(), known -> known, true, true), timeoutNs);
        } else if (event == START_CONTAINER) {
            // The pool may have changed since the container was created.
            agent.pods().requestPin(pod.getUid(), agent.conductor().actuating());
        }
        return NriWire.Amount.getDefaultInstance();
    }

    private Message create(NriWire.ContainerRequest event, long timeoutNs) {
        NriWire.PodSandbox pod = event.getPod();
        NriWire.Container container = event.getContainer();
        await(report(pod, container, true), timeoutNs).ifPresent(refusal -> {
            throw new RefusedException("Ullage has no place for it (" + refusal.reason() + "): " + refusal.message());
        });
        var reply = NriWire.CreateContainerResponse.newBuilder();
        wanted(pod, container, false).ifPresent(reply.getAdjustBuilder().getLinuxBuilder()::setResources);
        Optional<Allocation> admitted = agent.snapshot().withUid(pod.getUid());
        if (admitted.filter(Allocation::isBatch).isPresent()) {
            reply.getAdjustBuilder().getLinuxBuilder().getOomScoreAdjBuilder().setValue(ProcessPriorities.KILL_FIRST);
        }
        admitted.map(allocation -> allocation.grant().shares().get(container.getName()))
                .map(Grant.Share::booking)
                .ifPresent(booking -> reply.getAdjustBuilder()
                        .addEnvBuilder()
                        .setKey("ULLAGE_NIC")
                        .setValue(booking.nic()));
        return reply.build();
    }

    private static Optional<Refusal> await(CompletableFuture<Optional<Refusal>> answer, long timeoutNs) {
        return answer.completeOnTimeout(Optional.empty(), timeoutNs, TimeUnit.NANOSECONDS)
                .join();
    }

    /** The runtime puts its stored values back at each update, and knows nothing of what was written directly. */
    private Message update(NriWire.ContainerRequest event) {
        var reply = NriWire.UpdateContainerResponse.newBuilder();
        wanted(event.getPod(), event.getContainer(), true)
                .ifPresent(resources -> reply.addUpdate(update(event.getContainer(), resources)));
        return reply.build();
    }

    private static NriWire.ContainerUpdate update(NriWire.Container container, NriWire.LinuxResources resources) {
        return NriWire.ContainerUpdate.newBuilder()
                .setContainerId(container.getId())
                .setIgnoreFailure(true)
                .setLinux(NriWire.LinuxContainerUpdate.newBuilder().setResources(resources))
                .build();
    }

    private Optional<NriWire.LinuxResources> wanted(
            NriWire.PodSandbox pod, NriWire.Container container, boolean evenIfAll) {
        return agent.snapshot()
                .withUid(pod.getUid())
                .flatMap(allocation -> allocation
                        .pod()
                        .container(container.getName())
                        .map(known -> resources(allocation, known, evenIfAll)))
                .filter(resources -> resources.getSerializedSize() > 0);
    }

    /** @param evenIfAll whether to name the CPUs and nodes when they are all that there are */
    private NriWire.LinuxResources resources(Allocation allocation, Container container, boolean evenIfAll) {
        DesiredCgroups layout = agent.snapshot().layout();
        var resources = NriWire.LinuxResources.newBuilder();
        if (allocation.isBatch()) {
            CgroupValues own = layout.of(allocation, container);
            own.limit(CgroupSetting.MEMORY_MAX)
                    .ifPresent(resources.getMemoryBuilder().getLimitBuilder()::setValue);
            own.limit(CgroupSetting.CPU_QUOTA_USEC).ifPresent(quota -> {
                resources.getCpuBuilder().getQuotaBuilder().setValue(quota);
                resources.getCpuBuilder().getPeriodBuilder().setValue(CpuUnits.DEFAULT_PERIOD_USEC);
            });
            return own.limit(CgroupSetting.MEMORY_MAX).isPresent()
                    ? resources.build()
                    : resources.clearMemory().build();
        }
        KubeletManagers managers = agent.pods().managers();
        IdSet cpus = layout.cpusOf(allocation, container);
        if (!managers.cpus() && (evenIfAll || !cpus.equals(layout.node().cpus().all()))) {
            resources.getCpuBuilder().setCpus(cpus.toString());
        }
        IdSet nodes = layout.memsOf(allocation, container);
        if (!managers.memory() && !nodes.equals(layout.node().memoryNodes())) {
            resources.getCpuBuilder().setMems(nodes.toString());
        }
        return resources.build();
    }
}
