package io.ullage.agent.conductor;

import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.Collection;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Bounds the heap that admitted pods take. {@code maxPods} does so for ordinary ones, but a pod may name thousands of
 * resources, and each list of pods and each rewrite of the state copies them.
 */
final class PodFootprints {
    private static final long ORDINARY_BYTES = 8 << 10;
    private static final long MAX_BYTES_OF_LARGE_PODS = 8 * Amounts.MIB;

    /** What a container or an amount takes, beside the text of its name. */
    private static final long PART_BYTES = 200;

    private PodFootprints() {}

    /** @param present asked for only if the pod is large */
    static Optional<Refusal> problemWith(Pod pod, Supplier<Collection<Allocation>> present) {
        long own = bytesOf(pod);
        if (own <= ORDINARY_BYTES || !pod.origin().isOwn()) {
            return Optional.empty();
        }
        long others = present.get().stream()
                .filter(other -> !other.uid().equals(pod.uid()))
                .mapToLong(other -> bytesOf(other.pod()))
                .filter(bytes -> bytes > ORDINARY_BYTES)
                .sum();
        return own + others <= MAX_BYTES_OF_LARGE_PODS
                ? Optional.empty()
                : Optional.of(Refusal.outOf(
                        "pods",
                        "its containers and resources take %s of the agent's memory, and other large pods take %s of the %s for them; name fewer, or delete one"
                                .formatted(
                                        Amounts.bytes(own),
                                        Amounts.bytes(others),
                                        Amounts.bytes(MAX_BYTES_OF_LARGE_PODS))));
    }

    private static long bytesOf(Pod pod) {
        Stream<Resources> lists = Stream.concat(
                Stream.of(
                        pod.resources().requests(),
                        pod.resources().limits(),
                        pod.resources().overhead()),
                pod.containers().stream().flatMap(container -> Stream.of(container.requests(), container.limits())));
        return PART_BYTES * pod.containers().size()
                + lists.flatMap(list -> list.names().stream())
                        .mapToLong(name -> PART_BYTES + name.length())
                        .sum();
    }
}
