package io.ullage.core.admission;

import io.ullage.core.advisor.Headroom;
import io.ullage.core.network.NicAccount;
import io.ullage.core.node.Node;
import io.ullage.core.node.SettingsValidator;
import io.ullage.core.placement.Devices;
import io.ullage.core.placement.Placer;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Level;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.PodResources;
import io.ullage.core.workload.ProcessId;
import io.ullage.core.workload.Refusal;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a pod fits, in the kubelet's order: its place first, and then its sums. Services and batch are
 * counted apart, since batch only borrows.
 *
 * @param unrequestedBytes what batch holds beyond its requests, so that each job counts as the greater of the two
 */
public record Admission(Node node, AllocationTotals totals, Devices devices, Headroom headroom, long unrequestedBytes) {
    /**
     * Leaves the totals as it found them.
     *
     * @param present the allocation that has this uid, if one has
     */
    public Decision decide(Pod pod, @Nullable ProcessId process, @Nullable Allocation present) {
        if (present == null) {
            return decide(pod, Grant.NONE);
        }
        if (present.pod().equals(pod) && Objects.equals(present.process(), process)) {
            return new Decision.Granted(present.grant());
        }
        totals.remove(present);
        try {
            return ResizeRules.problem(present, pod, process)
                    .<Decision>map(Decision.Refused::new)
                    .orElseGet(() -> decide(pod, present.grant()));
        } finally {
            totals.add(present);
        }
    }

    private Decision decide(Pod pod, Grant prior) {
        Optional<Refusal> refusal =
                ruleBroken(pod).or(() -> unknownDevice(pod, prior)).or(() -> assignedClash(pod));
        if (refusal.isPresent()) {
            return new Decision.Refused(refusal.get());
        }
        Decision placed = Placer.place(pod, prior, node, totals.placed(), devices);
        return placed instanceof Decision.Refused
                ? placed
                : shortfall(pod).<Decision>map(Decision.Refused::new).orElse(placed);
    }

    /** Pods may share what another owner gave them, but nothing that was granted here. */
    private Optional<Refusal> assignedClash(Pod pod) {
        IdSet assigned = pod.origin().assignedCpus();
        if (assigned.isEmpty()) {
            return Optional.empty();
        }
        return totals.placed().stream()
                .filter(other -> other.grant().cpus().intersects(assigned))
                .findFirst()
                .map(other -> "it was given CPUs %s, and %s holds %s; it can start when that has gone"
                        .formatted(
                                assigned, other.pod().fullName(), other.grant().cpus()))
                .map(message -> new Refusal(Refusal.UNEXPECTED, message));
    }

    /** For a pod that comes with its grant: why it cannot have exactly that. */
    public Optional<Refusal> problemWith(Allocation allocation) {
        return ruleBroken(allocation.pod())
                .or(() -> PlacementRepair.clash(allocation, node, totals)
                        .map(clash -> new Refusal(Refusal.UNEXPECTED, clash)))
                .or(() -> overbooking(allocation))
                .or(() -> shortfall(allocation.pod()));
    }

    private Optional<Refusal> overbooking(Allocation allocation) {
        List<Booking> booked = new ArrayList<>(totals.bookings());
        for (Booking booking : allocation.grant().bookings().toList()) {
            Optional<NicAccount> account = node.accounts(booked).stream()
                    .filter(each -> each.nic().id().equals(booking.nic()))
                    .findFirst();
            if (account.filter(found -> found.hasRoomFor(booking)).isEmpty()) {
                return Optional.of(Refusal.outOf(
                        Resources.BANDWIDTH,
                        "it holds %d Mbps out and %d in, and %s"
                                .formatted(
                                        booking.egressMbps(),
                                        booking.ingressMbps(),
                                        account.map(NicAccount::describe).orElse("there is no NIC " + booking.nic()))));
            }
            booked.add(booking);
        }
        return Optional.empty();
    }

    private Optional<Refusal> ruleBroken(Pod pod) {
        Settings settings = node.settings();
        if (totals.hasName(pod.fullName())) {
            return Optional.of(
                    new Refusal(Refusal.ALREADY_EXISTS, pod.fullName() + " is running already; choose another name"));
        }
        if (pod.askedLevel() == Level.SYSTEM
                && !settings.access().systemNamespaces().contains(pod.namespace())) {
            return Optional.of(new Refusal(
                    Refusal.FORBIDDEN,
                    "the system level is for the namespaces %s; use one, or add %s to access.systemNamespaces"
                            .formatted(settings.access().systemNamespaces(), pod.namespace())));
        }
        if (pod.askedLevel() == Level.DEDICATED && !settings.placement().staticCpus()) {
            return Optional.of(
                    new Refusal(
                            Refusal.FORBIDDEN,
                            "no CPU can be dedicated under cpuManagerPolicy none; set it to static, or make the workload shared"));
        }
        return Optional.empty();
    }

    /** The kubelet would admit it, trusting a scheduler to have checked. Here there is none. */
    private Optional<Refusal> unknownDevice(Pod pod, Grant prior) {
        return pod.resources().names().stream()
                .filter(resource -> Resources.isDevice(resource)
                        && pod.resources().request(resource) > 0
                        && devices.of(resource).isEmpty())
                .filter(resource ->
                        prior.leases().noneMatch(lease -> lease.resource().equals(resource)))
                .findFirst()
                .map(resource -> Refusal.outOf(
                        resource,
                        "it needs %d of %s, and no device plugin offers any; start the plugin"
                                .formatted(pod.resources().request(resource), resource)));
    }

    /** The sums of a kubelet's pods are its own to check. */
    private Optional<Refusal> shortfall(Pod pod) {
        if (!pod.origin().isOwn()) {
            return Optional.empty();
        }
        Integer user = pod.origin().user();
        if (user != null && totals.podsOf(user) >= node.settings().access().maxWorkloadsPerUser()) {
            return Optional.of(Refusal.outOf(
                    "pods",
                    "you have %s, which is access.maxWorkloadsPerUser; end one, or wait"
                            .formatted(Amounts.count(totals.podsOf(user), "workload"))));
        }
        int maxPods = node.settings().maxPods();
        if (totals.pods() >= maxPods) {
            return Optional.of(Refusal.outOf(
                    "pods", "all %d places for workloads are taken; end one, or raise maxPods".formatted(maxPods)));
        }
        PodResources demand = pod.resources().asBorrowed();
        Optional<Refusal> refusal = pod.isBatch() ? borrowing(demand) : owning(pod);
        for (String resource : demand.names()) {
            boolean unchecked = Resources.isDevice(resource)
                    || resource.equals(Resources.BANDWIDTH)
                    || (resource.equals(Resources.STORAGE) && !node.capacity().containsKey(resource));
            if (!unchecked && !resource.equals(Resources.CPU) && !resource.equals(Resources.MEMORY)) {
                refusal = refusal.or(() -> shortfall(
                        resource,
                        demand.request(resource),
                        totals.requested(resource, AllocationTotals.Account.values()),
                        node.allocatable(resource)));
            }
        }
        return refusal;
    }

    /** System pods run on the reserved CPUs, if there are any, and are counted against those. */
    private Optional<Refusal> owning(Pod pod) {
        AllocationTotals.Account[] owners = {AllocationTotals.Account.SERVICES, AllocationTotals.Account.SYSTEM};
        int reserved = node.reservedCpus().size();
        long cpuTaken = reserved == 0
                ? totals.requested(Resources.CPU, owners)
                : totals.requested(Resources.CPU, AllocationTotals.accountOf(pod));
        long cpuTotal =
                reserved > 0 && pod.askedLevel() == Level.SYSTEM ? reserved * 1000L : node.allocatable(Resources.CPU);
        return shortfall(Resources.CPU, pod.resources().request(Resources.CPU), cpuTaken, cpuTotal)
                .or(() -> shortfall(
                        Resources.MEMORY,
                        pod.resources().request(Resources.MEMORY),
                        totals.requested(Resources.MEMORY, owners),
                        node.allocatable(Resources.MEMORY)));
    }

    /** A job that asks for nothing still needs something, or it would be admitted only to be killed. */
    private Optional<Refusal> borrowing(PodResources demand) {
        Optional<String> problem = SettingsValidator.ofLending(node);
        if (problem.isPresent()) {
            return problem.map(cause -> Refusal.outOf(Resources.RECLAIMED_MEMORY, "nothing is lent, since " + cause));
        }
        long spareCpu = totals.layout(node).spare().millicores();
        long lentCpu = totals.requested(Resources.CPU, AllocationTotals.Account.BATCH);
        long cpuTotal = Math.min(headroom.millicores(), spareCpu);
        return shortfall(Resources.RECLAIMED_CPU, demand.request(Resources.CPU), lentCpu, cpuTotal)
                .or(() -> shortfall(
                        Resources.RECLAIMED_MEMORY,
                        Math.max(demand.request(Resources.MEMORY), Amounts.MIB),
                        totals.requested(Resources.MEMORY, AllocationTotals.Account.BATCH) + unrequestedBytes,
                        headroom.memoryBytes()));
    }

    private static Optional<Refusal> shortfall(String resource, long asked, long taken, long total) {
        long free = Math.max(0, total - taken);
        return asked <= free
                ? Optional.empty()
                : Optional.of(Refusal.outOf(
                        resource,
                        "it needs %s of %s, and %s of %s is free; ask for less, or wait for room"
                                .formatted(
                                        Resources.print(resource, asked),
                                        resource,
                                        Resources.print(resource, free),
                                        Resources.print(resource, total))));
    }
}
