package io.ullage.core.cgroup;

import io.ullage.core.node.Node;
import io.ullage.core.settings.CgroupSettings;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.QosClass;
import io.ullage.core.workload.Resources;

/** The values that the kubelet gives a pod's cgroup, and has the runtime give its containers. */
public final class PodValues {
    private static final int GUARANTEED_OOM_SCORE = -997;
    private static final int BEST_EFFORT_OOM_SCORE = 1000;

    private PodValues() {}

    /** @param exclusive whether a container has CPUs of its own, on which a quota could only do harm */
    public static CgroupValues of(PodResources demand, CgroupSettings settings, boolean exclusive) {
        long millicores = demand.qosClass() == QosClass.BEST_EFFORT ? 0 : demand.request(Resources.CPU);
        return withQuota(CgroupValues.sharing(millicores), demand.limit(Resources.CPU), settings, exclusive)
                .withPositive(CgroupSetting.MEMORY_MAX, demand.limit(Resources.MEMORY))
                .withPositive(CgroupSetting.MEMORY_MIN, settings.memory().qos() ? demand.request(Resources.MEMORY) : 0)
                .withPositive(CgroupSetting.PIDS_MAX, settings.podPidsLimit());
    }

    private static CgroupValues withQuota(
            CgroupValues values, long limitMillicores, CgroupSettings settings, boolean exclusive) {
        long quota = settings.cpuQuota() && !exclusive
                ? CpuUnits.quotaUsec(limitMillicores, settings.cpuPeriodUsec())
                : CgroupSetting.UNLIMITED;
        return limitMillicores == 0
                ? values
                : values.with(CgroupSetting.CPU_QUOTA_USEC, quota)
                        .with(CgroupSetting.CPU_PERIOD_USEC, settings.cpuPeriodUsec());
    }

    static CgroupValues of(Pod pod, Container container, Node node, boolean exclusive) {
        CgroupSettings settings = settingsFor(pod, node);
        Resources requests = container.requests();
        Resources limits = container.limits().orElse(pod.resources().limits());
        long millicores = requests.has(Resources.CPU) ? requests.millicores() : limits.millicores();
        CgroupValues values = withQuota(CgroupValues.weighing(millicores), limits.millicores(), settings, exclusive)
                .withPositive(CgroupSetting.MEMORY_MAX, limits.memoryBytes())
                .with(CgroupSetting.SWAP_MAX, swapBytes(pod, container, node))
                .with(CgroupSetting.OOM_GROUP, settings.memory().singleProcessOomKill() ? 0 : 1);
        if (!settings.memory().qos()) {
            return values;
        }
        long request = requests.memoryBytes();
        long ceiling = limits.memoryBytes() > 0 ? limits.memoryBytes() : node.allocatable(Resources.MEMORY);
        long high = (long) (request + settings.memory().throttlingFactor() * (ceiling - request));
        return values.withPositive(CgroupSetting.MEMORY_MIN, request)
                .withPositive(CgroupSetting.MEMORY_HIGH, high > request && request != limits.memoryBytes() ? high : 0);
    }

    static CgroupSettings settingsFor(Pod pod, Node node) {
        return pod.isBatch()
                ? node.settings().cgroups().withDefaultPeriod()
                : node.settings().cgroups();
    }

    private static long swapBytes(Pod pod, Container container, Node node) {
        if (pod.isBatch()) {
            // Batch is what should go to swap. A job with a limit may have that much there, so that it still meets one.
            long limit = container.limits().orElse(pod.resources().limits()).memoryBytes();
            return limit > 0 ? limit : CgroupSetting.UNLIMITED;
        }
        long request = container.requests().memoryBytes();
        boolean maySwap = node.settings().cgroups().memory().limitedSwap()
                && pod.qosClass() == QosClass.BURSTABLE
                && pod.priority() < Pod.CLUSTER_CRITICAL
                && request != container.limits().memoryBytes();
        return maySwap
                ? (long) ((double) request
                        / (double) node.capacity(Resources.MEMORY)
                        * (double) node.machine().swapBytes())
                : 0;
    }

    /** The more of the machine a Burstable container has booked, the later the kernel kills it. */
    static int oomScoreAdj(Pod pod, Container container, long nodeBytes) {
        if (pod.isBatch()) {
            return BEST_EFFORT_OOM_SCORE;
        }
        if (pod.qosClass() == QosClass.GUARANTEED || pod.priority() >= Pod.NODE_CRITICAL) {
            return GUARANTEED_OOM_SCORE;
        }
        if (pod.qosClass() == QosClass.BEST_EFFORT) {
            return BEST_EFFORT_OOM_SCORE;
        }
        PodResources demand = pod.resources();
        long request = container.requests().memoryBytes();
        if (container.role() == Container.Role.SIDECAR) {
            request = Math.max(
                    request,
                    demand.containers().stream()
                            .filter(other -> other.role() == Container.Role.APP)
                            .mapToLong(other -> other.requests().memoryBytes())
                            .min()
                            .orElse(0));
        }
        if (demand.requests().has(Resources.MEMORY)) {
            request += (demand.requests().memoryBytes()
                            - demand.peak(other -> other.requests().memoryBytes()))
                    / demand.containers().size();
        }
        long score = BEST_EFFORT_OOM_SCORE - 1000 * Math.min(request, nodeBytes) / nodeBytes;
        return (int) Math.max(BEST_EFFORT_OOM_SCORE + GUARANTEED_OOM_SCORE, Math.min(BEST_EFFORT_OOM_SCORE - 1, score));
    }
}
