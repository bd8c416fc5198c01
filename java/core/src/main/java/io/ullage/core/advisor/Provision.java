package io.ullage.core.advisor;

import io.ullage.core.nodesample.WorkloadEstimate;
import io.ullage.core.sampling.Field;
import io.ullage.core.settings.AdvisorSettings;
import java.util.List;

/** How many CPUs one share pool requires: the estimate, corrected by feedback, and regulated. */
final class Provision {
    private final PoolSizeController stall = new PoolSizeController(PoolSizeController.Indicator.STALL);
    private final PoolSizeController wait = new PoolSizeController(PoolSizeController.Indicator.WAIT);
    private final PoolSizeController usage = new PoolSizeController(PoolSizeController.Indicator.USAGE);
    private int cpus;
    private long changedMs;

    /** @param presentCpus what the pool has had since the last round; 0 if it is new */
    int next(
            List<WorkloadEstimate> members,
            int presentCpus,
            long marginMillicores,
            int mostCpus,
            long nowMs,
            AdvisorSettings settings) {
        long millicores =
                members.stream().mapToLong(WorkloadEstimate::estimateMillicores).sum();
        boolean measured =
                members.stream().noneMatch(member -> member.loadMillicores() == Field.UNKNOWN || member.rampingUp());
        if (settings.feedback() && measured && cpus > 0 && presentCpus > 0) {
            millicores = corrected(millicores, members, presentCpus);
        }
        return regulate(millicores + marginMillicores, mostCpus, nowMs, settings.regulation());
    }

    private long corrected(long estimateMillicores, List<WorkloadEstimate> members, int presentCpus) {
        long used =
                members.stream().mapToLong(member -> member.use().millicores()).sum();
        long load = members.stream().mapToLong(WorkloadEstimate::loadMillicores).sum();
        long worstStall = members.stream()
                .mapToLong(member -> member.use().stallPermille())
                .max()
                .orElse(0);
        double wanted = 1000
                * Math.max(
                        usage.next(cpus, used / cpus),
                        Math.max(stall.next(cpus, worstStall), wait.next(cpus, (load - used) / presentCpus)));
        double least = Math.min(estimateMillicores - 20e3, 0.7 * estimateMillicores);
        double most = Math.max(estimateMillicores + 20e3, 1.3 * estimateMillicores);
        return Math.round(Math.max(least, Math.min(most, wanted)));
    }

    int regulate(long millicores, int mostCpus, long nowMs, AdvisorSettings.Regulation rules) {
        long wanted = roundUp(millicores, rules.multiple());
        if (cpus > 0 && wanted < cpus) {
            boolean calm = nowMs - changedMs >= rules.calm().toMillis() || nowMs < changedMs;
            long withSlack = roundUp(millicores + rules.slackMillicores(), rules.multiple());
            wanted = calm ? Math.min(cpus, Math.max(cpus - rules.maxFall(), withSlack)) : cpus;
        } else if (cpus > 0) {
            wanted = Math.min(wanted, (long) cpus + rules.maxRise());
        }
        int next = (int) Math.max(1, Math.min(mostCpus, Math.max(rules.least(), wanted)));
        changedMs = next == cpus ? changedMs : nowMs;
        cpus = next;
        return cpus;
    }

    private static long roundUp(long millicores, int multiple) {
        return -Math.floorDiv(-millicores, 1000L * multiple) * multiple;
    }
}
