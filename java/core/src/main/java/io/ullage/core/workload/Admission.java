package io.ullage.core.workload;

import io.ullage.core.quantity.Amounts;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.ToLongFunction;

/** Decides whether a pod fits. Services and batch are counted apart: batch only borrows. */
public final class Admission {
    public static final String ALREADY_EXISTS = "AlreadyExists";

    /** @param reason the kubelet's word, where it has one */
    public record Refusal(String reason, String message) {}

    /**
     * What there is to give.
     *
     * @param lendableBytes the memory on loan, whether batch uses it or not
     * @param borrowedBytes the part of it that batch holds and cannot give back
     */
    public record Room(Capacity capacity, int maxPods, long lendableBytes, long borrowedBytes) {}

    private Admission() {}

    public static Optional<Refusal> refusal(Pod pod, Collection<Pod> admitted, Room room) {
        if (admitted.stream()
                .anyMatch(other ->
                        other.name().equals(pod.name()) && other.namespace().equals(pod.namespace()))) {
            return Optional.of(
                    new Refusal(ALREADY_EXISTS, pod.fullName() + " is running already; choose another name"));
        }
        if (admitted.size() >= room.maxPods()) {
            return Optional.of(new Refusal(
                    "OutOfpods",
                    "all %d places for workloads are taken; end one, or raise maxPods".formatted(room.maxPods())));
        }
        List<Pod> peers =
                admitted.stream().filter(other -> other.level() == pod.level()).toList();
        long cpuTaken = requested(peers, Resources::cpuMillis);
        long memoryTaken = requested(peers, Resources::memoryBytes);
        long cpu = pod.request(Resources::cpuMillis);
        long memory = pod.request(Resources::memoryBytes);
        Capacity capacity = room.capacity();
        if (pod.level() == Level.SHARED) {
            return shortfall("cpu", cpu, cpuTaken, capacity.cpuMillis(), Amounts::cpu)
                    .or(() -> shortfall("memory", memory, memoryTaken, capacity.memoryBytes(), Amounts::bytes));
        }
        // A job that asks for nothing still needs something, or it would be admitted only to be killed.
        return shortfall("ullage.io/reclaimed-millicpu", cpu, cpuTaken, capacity.cpuMillis(), Amounts::cpu)
                .or(() -> shortfall(
                        "ullage.io/reclaimed-memory",
                        Math.max(memory, Amounts.MIB),
                        Math.max(memoryTaken, room.borrowedBytes()),
                        room.lendableBytes(),
                        Amounts::bytes));
    }

    private static long requested(List<Pod> pods, ToLongFunction<Resources> resource) {
        return pods.stream().mapToLong(pod -> pod.request(resource)).sum();
    }

    private static Optional<Refusal> shortfall(
            String resource, long asked, long taken, long total, LongFunction<String> print) {
        long free = Math.max(0, total - taken);
        if (asked <= free) {
            return Optional.empty();
        }
        return Optional.of(new Refusal(
                "OutOf" + resource,
                "it needs %s of %s, and %s of %s is free; ask for less, or wait for room with --wait"
                        .formatted(print.apply(asked), resource, print.apply(free), print.apply(total))));
    }
}
