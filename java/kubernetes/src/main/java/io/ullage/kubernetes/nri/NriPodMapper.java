package io.ullage.kubernetes.nri;

import com.google.common.collect.Maps;
import io.ullage.api.nri.NriWire;
import io.ullage.core.cgroup.CpuUnits;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Quantity;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.Resources;
import io.ullage.formats.kubernetes.PlacementAnnotation;
import io.ullage.formats.manifest.PodTemplate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Builds a partial pod from the runtime's events, for use while the API server is away or late. */
final class NriPodMapper {
    private NriPodMapper() {}

    /** @param known what is known of the pod so far, which stands if it has the container */
    static Pod with(@Nullable Pod known, NriWire.PodSandbox sandbox, NriWire.Container container, String node) {
        if (known != null && known.container(container.getName()).isPresent()) {
            return known;
        }
        List<Container> containers = new ArrayList<>(known == null ? List.of() : known.containers());
        containers.add(container(container));
        // Only its cgroup shows that a pod is not Guaranteed, while some of its containers are still to come.
        boolean mayBeGuaranteed = !sandbox.getLinux().getCgroupParent().matches(".*(burstable|besteffort).*");
        var plain = new Pod(
                        sandbox.getUid(),
                        sandbox.getNamespace(),
                        sandbox.getName(),
                        mayBeGuaranteed ? null : Level.SHARED,
                        0,
                        Pod.DEFAULT_GRACE,
                        PodResources.of(containers, Resources.NONE, Resources.NONE, Resources.NONE))
                .from(Origin.KUBELET);
        Pod pod = known != null
                ? known.asking(known.askedLevel(), plain.resources())
                : annotated(plain, sandbox.getAnnotationsMap());
        return PlacementAnnotation.read(sandbox.getAnnotationsMap().get(PlacementAnnotation.ANNOTATION), pod, node)
                .map(placement -> pod.from(Origin.ofKubelet(pod.origin().assigned(), placement.numaAssignment(pod))))
                .orElse(pod);
    }

    /** The fault in an annotation is logged when the pod comes from the API server. Addresses are its to give, too. */
    private static Pod annotated(Pod plain, Map<String, String> annotations) {
        try {
            return PodTemplate.annotate(plain, Maps.filterKeys(annotations, key -> !"ullage.io/addresses".equals(key)));
        } catch (Failure unsound) {
            return plain;
        }
    }

    private static Container container(NriWire.Container container) {
        NriWire.LinuxResources given = container.getLinux().getResources();
        NriWire.LinuxCpu cpu = given.getCpu();
        Resources limits = Resources.NONE;
        long quota = cpu.getQuota().getValue();
        long period = cpu.getPeriod().getValue();
        if (quota > 0 && period > 0) {
            limits = limits.with(Resources.CPU, Quantity.ofMillis(CpuUnits.millicoresOfQuota(quota, period)));
        }
        long memoryBytes = given.getMemory().getLimit().getValue();
        if (memoryBytes > 0) {
            limits = limits.with(Resources.MEMORY, Quantity.ofBytes(memoryBytes));
        }
        long shares = cpu.getShares().getValue();
        return new Container(
                container.getName(),
                Container.Role.APP,
                shares > CpuUnits.MIN_SHARES
                        ? limits.with(Resources.CPU, Quantity.ofMillis((shares * 1000 + 1023) / 1024))
                        : limits,
                limits);
    }
}
