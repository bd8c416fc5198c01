package io.ullage.agent.simulation;

import com.google.common.base.Throwables;
import io.ullage.agent.conductor.Snapshot;
import io.ullage.core.lending.Capacity;
import io.ullage.core.quantity.DiskRate;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.linux.process.Signal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** What must hold in a simulation: at each signal and move, at every moment, and once it has come to rest. */
final class Invariants {
    private static final long SECOND_NS = TimeUnit.SECONDS.toNanos(1);

    /** The processes that a caller has deleted, or that a policy has chosen. */
    final Set<FakeProcess> condemned = new HashSet<>();

    /** When each deletion of a running process was asked for, unless the agent has been killed since. */
    final Map<FakeProcess, Long> deletedNs = new LinkedHashMap<>();

    private final FakeHost host;
    private final List<String> broken = new ArrayList<>();
    private long shortageNs;
    private long fittedNs;
    private long listableNs;

    Invariants(FakeHost host) {
        this.host = host;
        host.kernel.onSignal = this::checkSignal;
        host.kernel.onEnter = this::checkExclusive;
    }

    void require(boolean holds, String otherwise) {
        if (!holds) {
            broken.add("at %d s, %s".formatted(host.runtime.nowNs() / SECOND_NS - 3600, otherwise));
        }
    }

    Optional<String> firstBroken() {
        return broken.stream().findFirst();
    }

    private void checkSignal(Signal signal, FakeProcess process) {
        long nowNs = host.runtime.nowNs();
        boolean forMemory = process.pod.isBatch() && (isShort() || nowNs - shortageNs < 10 * SECOND_NS);
        require(forMemory || condemned.contains(process), "a process that nobody chose was signalled");
        boolean hadGrace = process.terminatedNs != null
                && nowNs - process.terminatedNs >= process.pod.grace().toNanos();
        require(
                signal != Signal.KILL || forMemory || hadGrace || process.killedNs != null,
                "a victim was killed within its grace");
        condemned.add(process);
    }

    private long usedBytes() {
        return host.kernel.total(false, process -> process.bytes) + host.kernel.total(true, process -> process.bytes);
    }

    private boolean isShort() {
        return usedBytes() > FakeHost.MEMORY_BYTES * 9 / 10;
    }

    private void checkExclusive(Allocation allocation) {
        IdSet own = allocation.grant().cpus();
        require(
                own.isEmpty() || !host.kernel.batchCpu.cpus().intersects(own),
                "a process got CPUs that batch was still on");
        host.kernel.cgroups.forEach((uid, cpus) -> require(
                uid.equals(allocation.uid()) || !cpus.intersects(own),
                "a process got CPUs that " + uid + " was still on"));
    }

    /** Deadlines hold whatever else fails or is stuck, as long as processes can be listed and memory can be read. */
    void checkDeadlines(SimulatedAgent agent) {
        long nowNs = host.runtime.nowNs();
        listableNs = host.faults.failing.contains(Faults.Call.LIST) ? nowNs : listableNs;
        deletedNs.keySet().removeIf(process -> !process.alive);
        deletedNs.forEach((process, askedNs) -> {
            long waitedNs = nowNs - Math.max(askedNs, listableNs);
            require(
                    process.terminatedNs != null || process.killedNs != null || waitedNs < SECOND_NS,
                    "a deleted process had no SIGTERM within a second");
            require(
                    process.killedNs != null || waitedNs < process.pod.grace().toNanos() + 2 * SECOND_NS,
                    "a deleted process outlived its grace");
        });
        shortageNs = isShort() ? nowNs : shortageNs;
        long killableBytes = agent.conductor.snapshot().allocations().stream()
                .filter(Allocation::isBatch)
                .flatMap(job -> host.kernel.in(job).stream())
                .mapToLong(process -> process.killedNs == null ? process.bytes : 0)
                .sum();
        // Jobs are rightly spared where most of the shortage is memory that no kill would free.
        boolean canHelp =
                usedBytes() > FakeHost.MEMORY_BYTES && killableBytes >= usedBytes() - FakeHost.MEMORY_BYTES * 8 / 10;
        fittedNs = canHelp && !host.faults.failing.contains(Faults.Call.READ_MEMORY) ? fittedNs : nowNs;
        require(nowNs - Math.max(fittedNs, listableNs) < 3 * SECOND_NS, "batch kept memory that the services needed");
        agent.bugs.forEach(bug -> require(false, Throwables.getStackTraceAsString(bug)));
    }

    /** The table, the ledger and the kernel must agree, and batch must have back all that it may. */
    void checkRest(SimulatedAgent agent) {
        Snapshot snapshot = agent.conductor.snapshot();
        require(
                Set.copyOf(agent.uids()).equals(host.store.uids()),
                "the table has " + agent.uids() + " and the ledger " + host.store.uids());
        Map<String, IdSet> due = snapshot.allocations().stream()
                .filter(allocation -> allocation.pod().origin().isOwn())
                .collect(Collectors.toMap(
                        Allocation::uid, allocation -> FakeKernel.cpusOf(allocation, snapshot.layout())));
        require(
                due.equals(host.kernel.cgroups),
                "the cgroups are " + host.kernel.cgroups + " where " + due + " are due");
        require(
                snapshot.layout()
                        .exclusive()
                        .equals(IdSet.unionOf(snapshot.allocations().stream().map(Allocation::exclusiveCpus))),
                "CPUs have leaked");
        for (Allocation allocation : snapshot.allocations()) {
            boolean isApplied =
                    allocation.process() == null && allocation.pod().origin().isOwn();
            require(
                    isApplied || !host.kernel.in(allocation).isEmpty(),
                    allocation.uid() + " has ended and was never released");
        }
        for (FakeProcess process : host.kernel.living()) {
            require(
                    !process.confined || agent.uids().contains(process.pod.uid()),
                    process.pod.uid() + " runs with no record");
        }
        Capacity lendable = snapshot.layout().lendable();
        require(
                snapshot.layout().pools().withheld().isEmpty()
                        && !host.kernel.batchCpu.frozen()
                        && lendable.cpus().containsAll(host.kernel.batchCpu.cpus()),
                "batch's CPUs did not recover");
        require(
                !snapshot.hasBatch() || agent.guard.loans().cpu().millicores() >= lendable.millicores() / 2,
                "batch's CPU loan did not recover");
        require(host.diskCap.equals(DiskRate.UNLIMITED), "batch's disk did not recover");
    }
}
