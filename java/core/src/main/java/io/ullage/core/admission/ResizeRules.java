package io.ullage.core.admission;

import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What may change about a pod that is running: its amounts, priority and grace, but nothing that names its cgroups. */
final class ResizeRules {
    private ResizeRules() {}

    static Optional<Refusal> problem(Allocation present, Pod next, @Nullable ProcessId process) {
        Pod pod = present.pod();
        boolean standsIn = pod.origin().source() == Origin.Source.IMPORT;
        if (!Objects.equals(present.process(), process)
                || pod.origin().kind() == Origin.Kind.ADOPTED
                || (!standsIn && !pod.fullName().equals(next.fullName()))) {
            return Optional.of(new Refusal(
                    Refusal.ALREADY_EXISTS,
                    "the uid " + pod.uid() + " belongs to another request; give each pod its own"));
        }
        // A kubelet's pod may be known only in part at first. Once it has been confined as batch, it stays so.
        boolean isLearnt = !next.origin().isOwn() && (next.isBatch() || !pod.isBatch());
        return (standsIn || isLearnt ? Optional.<String>empty() : fixedPartChanged(pod, next))
                .map(change -> new Refusal(
                        Refusal.INFEASIBLE, change + " cannot change in place; keep it, or delete the pod first"));
    }

    private static Optional<String> fixedPartChanged(Pod pod, Pod next) {
        if (pod.isBatch() != next.isBatch()) {
            return Optional.of("whether it is reclaimed");
        }
        if (pod.qosClass() != next.qosClass()) {
            return Optional.of("its class, from " + pod.qosClass().label() + " to "
                    + next.qosClass().label() + ",");
        }
        return fixedParts(pod).equals(fixedParts(next))
                ? Optional.empty()
                : Optional.of("its list of containers, or their devices,");
    }

    private static List<Container> fixedParts(Pod pod) {
        return pod.containers().stream()
                .map(container -> new Container(
                        container.name(),
                        container.role(),
                        Resources.NONE,
                        container.limits().only(Resources::isDevice)))
                .toList();
    }
}
