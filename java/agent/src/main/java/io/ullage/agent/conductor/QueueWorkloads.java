package io.ullage.agent.conductor;

import io.ullage.agent.eviction.EvictionCoordinator;
import io.ullage.agent.guard.Loans;
import io.ullage.agent.queue.Workloads;
import io.ullage.core.admission.Admission;
import io.ullage.core.admission.AllocationTotals;
import io.ullage.core.advisor.Headroom;
import io.ullage.core.failure.Failure;
import io.ullage.core.node.Node;
import io.ullage.core.placement.Devices;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Gives the queue the conductor's ways to admit and end a workload. Called only on the conductor's thread. */
record QueueWorkloads(
        CommitWorkflow commits,
        AdmissionWorkflow admissions,
        ReconcileWorkflow reconciliation,
        KeyedSequencer turns,
        BatchHeadroom headroom,
        Supplier<Loans> loans,
        EvictionCoordinator evictions)
        implements Workloads {
    @Override
    public Node node() {
        return commits.table().node();
    }

    @Override
    public Headroom lendable() {
        return new Headroom(
                Math.min(headroom.current(reconciliation.settings()).millicores(), spareMillicores()),
                loans.get().memory().bytes());
    }

    @Override
    public long spareMillicores() {
        return commits.publisher().snapshot().layout().spare().millicores();
    }

    @Override
    public Optional<String> slowdown() {
        Loans now = loans.get();
        long leftMillicores = Math.min(now.cpu().millicores(), lendable().millicores());
        if (isPaused()) {
            return Optional.of("lending is paused");
        } else if (leftMillicores < spareMillicores() / 2) {
            return Optional.of("the services leave batch %s of %s CPU"
                    .formatted(Amounts.cpu(leftMillicores), Amounts.cpu(spareMillicores())));
        }
        return now.diskBytesPerSecond() == Long.MAX_VALUE
                ? Optional.empty()
                : Optional.of("batch is held to " + Amounts.bytes(now.diskBytesPerSecond()) + " a second on a disk");
    }

    @Override
    public boolean isPaused() {
        return commits.actuator().isPaused();
    }

    /** A device or a NIC may yet appear, so only CPU and memory are judged. */
    @Override
    public Optional<Refusal> neverFits(Pod pod) {
        long capacityBytes = node().usable().memoryBytes();
        var idle = new Admission(
                node(),
                new AllocationTotals(List.of()),
                Devices.NONE,
                new Headroom(
                        Long.MAX_VALUE, capacityBytes - loans.get().memory().reserveBytes()),
                0);
        Pod plain = pod.asking(
                pod.askedLevel(),
                pod.resources().only(name -> name.equals(Resources.CPU) || name.equals(Resources.MEMORY)));
        return idle.decide(plain, null, null) instanceof Decision.Refused refused
                ? Optional.of(refused.refusal().withoutHope())
                : Optional.empty();
    }

    @Override
    public Optional<Refusal> refusalOf(Pod pod, long unrequestedBytes) {
        return admissions.refusalOf(pod, unrequestedBytes);
    }

    @Override
    public void logRefusal(Pod pod, Refusal refusal) {
        admissions.logRefusal(pod, refusal);
    }

    @Override
    public CompletableFuture<Optional<Refusal>> admit(Pod pod, ProcessId process, @Nullable Long unrequestedBytes) {
        return admissions
                .admit(pod, process, unrequestedBytes)
                .thenApply(result -> result instanceof AdmissionResult.Refused refused
                        ? Optional.of(refused.refusal())
                        : Optional.empty());
    }

    @Override
    public CompletableFuture<?> releaseIfEnded(Allocation allocation) {
        return reconciliation.release(List.of(allocation));
    }

    @Override
    public CompletableFuture<?> delete(Allocation allocation) {
        return evictions.delete(allocation);
    }

    @Override
    public CompletableFuture<?> setPriority(Allocation allocation, int priority) {
        return turns.take(List.of(allocation.uid()), () -> {
            Allocation present = commits.table()
                    .rowOf(allocation)
                    .filter(row -> row.state() == Workload.State.RUNNING)
                    .orElseThrow(() -> Failure.failed(allocation.pod().fullName() + " is ending"))
                    .allocation();
            return commits.commit(
                    List.of(new Allocation(present.pod().withPriority(priority), present.grant(), present.process())),
                    true);
        });
    }
}
