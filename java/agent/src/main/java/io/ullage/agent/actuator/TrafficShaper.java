package io.ullage.agent.actuator;

import io.ullage.agent.state.EventSink;
import io.ullage.agent.state.Ledger;
import io.ullage.core.failure.Failure;
import io.ullage.core.journal.BackendKind;
import io.ullage.core.journal.JournalEntry;
import io.ullage.core.network.EgressRates;
import io.ullage.core.network.Nic;
import io.ullage.core.network.NicAccount;
import io.ullage.core.node.Node;
import io.ullage.core.node.ShapingStatus;
import io.ullage.core.settings.NetworkSettings;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Event;
import io.ullage.linux.backend.Backend;
import io.ullage.linux.cgroup.Cgroup;
import io.ullage.linux.cgroup.Controller;
import io.ullage.linux.network.HtbQdisc;
import io.ullage.linux.network.NetTools;
import io.ullage.linux.network.NftClassifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Makes bookings true on the NICs where that is asked for. It starts tc and nft only when something has changed, and
 * once a minute against drift. Called only on the actuator's thread, except for {@link #inForce}.
 */
final class TrafficShaper {
    private static final long REFRESH_NS = TimeUnit.MINUTES.toNanos(1);

    /** What was last tried on a NIC. */
    private record Attempt(EgressRates shares, String rules, long atNs) {}

    private final Ledger ledger;
    private final Backend backend;
    private final LongSupplier clockNs;
    private final EventSink events;
    private final Map<String, Integer> minors = new HashMap<>();
    private final Map<String, Attempt> attempts = new HashMap<>();
    private final Map<String, String> problems = new TreeMap<>();
    private volatile ShapingStatus inForce = ShapingStatus.AS_CONFIGURED;

    TrafficShaper(Ledger ledger, Backend backend, LongSupplier clockNs, EventSink events) {
        this.clockNs = clockNs;
        this.ledger = ledger;
        this.backend = backend;
        this.events = events;
    }

    ShapingStatus inForce() {
        return inForce;
    }

    /** Never fails: what cannot be enforced is still booked, and says why. */
    void follow(Node node) {
        NetworkSettings settings = node.settings().network();
        if (settings.nics().isEmpty() && attempts.isEmpty() && !ledger.hasShaped()) {
            return;
        }
        List<Allocation> booked = ledger.allocations().stream()
                .filter(allocation -> allocation.grant().bookings().findAny().isPresent())
                .toList();
        minors.keySet().retainAll(booked.stream().map(Allocation::uid).collect(Collectors.toSet()));
        List<NicAccount> wanted =
                node
                        .accounts(booked.stream()
                                .flatMap(allocation -> allocation.grant().bookings())
                                .toList())
                        .stream()
                        .filter(account -> settings.enforces(account.nic().id())
                                && account.nic().speedMbps() != null)
                        .toList();
        for (JournalEntry.NicShaped shaped : ledger.changes(JournalEntry.NicShaped.class)) {
            if (wanted.stream().noneMatch(account -> changeFor(account.nic()).equals(shaped))) {
                events.attempt(() -> {
                    undo(shaped);
                    ledger.forget(shaped);
                });
            }
        }
        attempts.keySet()
                .retainAll(wanted.stream().map(account -> account.nic().id()).toList());
        problems.keySet().retainAll(attempts.keySet());
        wanted.forEach(account -> enforce(account, booked));
        inForce = new ShapingStatus(Map.copyOf(problems));
    }

    private static JournalEntry.NicShaped changeFor(Nic nic) {
        return new JournalEntry.NicShaped(nic.name(), nic.namespaceFile());
    }

    private int minorOf(Allocation allocation) {
        return minors.computeIfAbsent(
                allocation.uid(),
                unused -> IntStream.iterate(HtbQdisc.FIRST_BOOKED, minor -> minor + 1)
                        .filter(minor -> !minors.containsValue(minor))
                        .findFirst()
                        .orElseThrow());
    }

    private void enforce(NicAccount account, List<Allocation> booked) {
        Nic nic = account.nic();
        try {
            EgressRates shares = EgressRates.of(account, booked);
            String rules = rulesFor(nic, shares);
            Attempt last = attempts.get(nic.id());
            if (last == null
                    || !last.shares().equals(shares)
                    || !last.rules().equals(rules)
                    || clockNs.getAsLong() - last.atNs() > REFRESH_NS) {
                attempts.put(nic.id(), new Attempt(shares, rules, clockNs.getAsLong()));
                install(nic, shares, rules);
                if (mayBeBypassed(nic, shares)) {
                    problems.put(
                            nic.id(),
                            "no pod's packet has reached its class; Cilium's host routing takes them past netfilter, unless bpf.hostLegacyRouting is set");
                } else {
                    problems.remove(nic.id());
                }
            }
        } catch (RuntimeException e) {
            attempts.putIfAbsent(nic.id(), new Attempt(EgressRates.of(account, List.of()), "", clockNs.getAsLong()));
            if (!Failure.describe(e).equals(problems.put(nic.id(), Failure.describe(e)))) {
                events.add(
                        Event.Kind.FAILED,
                        null,
                        "bandwidth on " + nic.id() + " is booked, not enforced: " + Failure.describe(e));
            }
        }
    }

    /** Where Cilium runs, the rules for pods' addresses are believed only once one of them has worked. */
    private boolean mayBeBypassed(Nic nic, EgressRates shares) {
        List<Integer> byAddress = shares.booked().stream()
                .map(EgressRates.Booked::allocation)
                .filter(pod -> !pod.pod().network().addresses().isEmpty())
                .map(this::minorOf)
                .toList();
        var tools = new NetTools(nic.namespaceFile());
        return !byAddress.isEmpty()
                && tools.run("", "tc", "qdisc", "show").contains(" dev cilium_host ")
                && Collections.disjoint(byAddress, new HtbQdisc(tools, nic.name()).classesInUse());
    }

    private String rulesFor(Nic nic, EgressRates shares) {
        var classifier = new NftClassifier(nic);
        for (EgressRates.Booked share : shares.booked()) {
            Allocation allocation = share.allocation();
            classifier.add(
                    unified(backend.workloads().cgroup(allocation).stream().toList()),
                    allocation.pod().network().addresses(),
                    minorOf(allocation));
        }
        List<String> batchAddresses = ledger.allocations().stream()
                .filter(Allocation::isBatch)
                .flatMap(job -> job.pod().network().addresses().stream())
                .toList();
        classifier.add(unified(backend.levels().batchCgroups()), batchAddresses, HtbQdisc.BATCH);
        return classifier.script();
    }

    private List<Path> unified(List<Cgroup> cgroups) {
        if (backend.kind() == BackendKind.PROCESS
                || !cgroups.stream().allMatch(cgroup -> cgroup.has(Controller.UNIFIED))) {
            throw Failure.machineLacks(
                    "packets are told apart by their v2 cgroup, and the agent has none; see 'ullage doctor'");
        }
        return cgroups.stream()
                .map(cgroup -> cgroup.directory(Controller.UNIFIED))
                .toList();
    }

    /** A queue without its rules would only slow the link, so it goes again if they are refused. */
    private void install(Nic nic, EgressRates shares, String rules) {
        var tools = new NetTools(nic.namespaceFile());
        var queue = new HtbQdisc(tools, nic.name());
        queue.requireFree();
        if (!ledger.changes(JournalEntry.NicShaped.class).contains(changeFor(nic))) {
            ledger.record(changeFor(nic));
        }
        try {
            queue.shape(shares, this::minorOf);
            tools.run(rules, "nft", "-f", "-");
            queue.keepOnly(shares.booked().stream()
                    .map(share -> minorOf(share.allocation()))
                    .collect(Collectors.toSet()));
        } catch (Failure e) {
            events.attempt(() -> undo(changeFor(nic)));
            throw e;
        }
    }

    /** A namespace that has gone took everything with it. */
    static void undo(JournalEntry.NicShaped shaped) {
        if (shaped.namespaceFile() == null || Files.exists(Path.of(shaped.namespaceFile()))) {
            var tools = new NetTools(shaped.namespaceFile());
            new HtbQdisc(tools, shaped.nic()).remove();
            NftClassifier.remove(tools, shaped.nic());
        }
    }
}
