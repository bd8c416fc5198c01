package io.ullage.core.admission;

import io.ullage.core.workload.NetworkOptions;
import io.ullage.core.workload.Origin;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import java.util.Optional;
import java.util.Set;

/** What a member of the batch group may ask for: to run as batch, with nothing that would set it above other batch. */
public final class BatchGroupPolicy {
    private BatchGroupPolicy() {}

    public static String namespaceOf(int user) {
        return "user-" + Integer.toUnsignedString(user);
    }

    public static Optional<String> problemWith(Pod pod, int user) {
        if (!pod.isBatch()) {
            return Optional.of("start only batch work; add --qos reclaimed");
        }
        if (pod.priority() > 0 || pod.grace().compareTo(Pod.DEFAULT_GRACE) > 0) {
            return Optional.of("have a priority of 0 and a grace of 30s at most; ask for less");
        }
        if (!pod.namespace().equals(Pod.DEFAULT_NAMESPACE) && !pod.namespace().equals(namespaceOf(user))) {
            return Optional.of("use only their own namespace, " + namespaceOf(user) + "; leave out --namespace");
        }
        boolean plain = pod.containers().size() == 1
                && pod.network().equals(NetworkOptions.NONE)
                && Set.of(Resources.CPU, Resources.MEMORY)
                        .containsAll(pod.resources().asBorrowed().names());
        return plain
                ? Optional.empty()
                : Optional.of("ask only for CPU and memory, for one container; leave out the rest");
    }

    /** In a namespace of the user's own, so that it takes nobody's name and no exemption. */
    public static Pod podOf(Pod asked, int user) {
        return new Pod(
                        asked.uid(),
                        namespaceOf(user),
                        asked.name(),
                        asked.askedLevel(),
                        asked.priority(),
                        asked.grace(),
                        asked.resources())
                .from(Origin.ofUser(user));
    }
}
