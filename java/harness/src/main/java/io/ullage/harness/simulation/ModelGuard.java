package io.ullage.harness.simulation;

import io.ullage.agent.guard.Budget;
import io.ullage.agent.guard.GuardProxy;
import io.ullage.agent.guard.Loans;
import io.ullage.core.lending.CpuLending;
import io.ullage.core.lending.CpuLimits;
import io.ullage.core.lending.MemoryLending;
import io.ullage.core.lending.MemoryLoan;
import io.ullage.core.memory.MemoryAccount;
import io.ullage.core.memory.MemoryEstimator;
import io.ullage.core.nodesample.PendingEvent;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Capacity;
import java.util.List;
import java.util.function.Consumer;

/** The guard's real policies, on the model's readings. */
final class ModelGuard implements GuardProxy {
    private final ModelNode node;
    private final MemoryLending memoryLending =
            new MemoryLending(ModelNode.MEMORY_BYTES, MemoryLending.reserveOf(ModelNode.MEMORY_BYTES, null), true);

    private Capacity allowed;
    private Loans loans;

    ModelGuard(ModelNode node) {
        this.node = node;
        allowed = node.node.machine().capacity();
        loans = loans(new CpuLending(allowed, 0).opening(node.nowNs), memoryLending.opening(memory(0)));
    }

    private Loans loans(CpuLending.Loan cpu, MemoryLoan memory) {
        return new Loans(node.nowNs, cpu, new CpuLimits(allowed.cpus(), cpu.millis(), cpu.frozen()), memory);
    }

    private MemoryLending.Reading memory(long elapsedNs) {
        var estimate = new MemoryEstimator.Estimate(
                MemoryAccount.ofHeap(node.total(false, work -> work.bytes)),
                0,
                MemoryAccount.ofHeap(node.total(true, work -> work.bytes)));
        return new MemoryLending.Reading(estimate, 0, 0, elapsedNs);
    }

    void tick(boolean samplesLost) {
        long wanted = node.total(false, node::wanted);
        var cpu = new CpuLending.Reading(
                Math.min(wanted, node.cpuMillis()),
                0,
                wanted > node.cpuMillis() ? List.of(new CpuLending.Stall("services", 1000)) : List.of());
        loans = loans(
                new CpuLending(allowed, 0).next(loans.cpu(), samplesLost ? null : cpu, node.nowNs),
                memoryLending.next(loans.memory(), samplesLost ? null : memory(node.nowNs - loans.atNs())));
        if (loans.cpu().millis() > Math.min(allowed.cpuMillis(), node.cpuMillis())
                || loans.memory().bytes() > ModelNode.MEMORY_BYTES) {
            node.wrongs.add("a loan exceeded its budget");
        }
    }

    @Override
    public void reportTo(Runnable onReport) {}

    @Override
    public void allow(Budget next) {
        allowed = next.capacity();
        if (loans.cpu().millis() > allowed.cpuMillis()) {
            loans = loans(new CpuLending(allowed, 0).opening(node.nowNs), loans.memory());
        }
    }

    @Override
    public void awaitOff(IdSet cpus) {}

    @Override
    public Loans loans() {
        return loans;
    }

    @Override
    public void drainNotes(Consumer<PendingEvent> listener) {}
}
