package io.ullage.core.node;

import io.ullage.core.lending.Capacity;
import io.ullage.core.network.Nic;
import io.ullage.core.network.NicAccount;
import io.ullage.core.settings.PlacementSettings;
import io.ullage.core.settings.Reservations;
import io.ullage.core.settings.Settings;
import io.ullage.core.topology.IdSet;
import io.ullage.core.topology.Topology;
import io.ullage.core.workload.Booking;
import io.ullage.core.workload.Container;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A machine under one configuration. It answers whatever does not depend on the pods that are there. */
public final class Node {
    private final Machine machine;
    private final Settings settings;
    private final CpuGroups cpus;
    private final Zones zones;
    private final CpuPicker picker;
    private final IdSet reservedCpus;
    private final IdSet memoryNodes;
    private final Map<String, Long> capacity = new TreeMap<>();
    private final long unusableMemoryBytes;

    public Node(Machine machine, Settings settings) {
        this.machine = machine;
        this.settings = settings;
        PlacementSettings placement = settings.placement();
        List<Topology.NumaNode> nodes = completeNodes(machine);
        cpus = CpuGroups.of(
                machine.topology().withNodes(nodes), machine.capacity().cpus());
        zones = new Zones(nodes, cpus.all(), placement);
        picker = new CpuPicker(cpus, placement.cpuOptions());
        memoryNodes =
                IdSet.of(nodes.stream().filter(Topology.NumaNode::hasMemory).mapToInt(Topology.NumaNode::id));

        Reservations reservations = settings.reservations();
        long wanted = placement.staticCpus() ? (reservations.reserved(Resources.CPU) + 999) / 1000 : 0;
        reservedCpus = reservations.systemCpus().isEmpty()
                ? picker.take(cpus.all(), (int) Math.min(wanted, cpus.all().size()))
                : reservations.systemCpus().intersect(cpus.all());

        capacity.putAll(machine.totals());
        capacity.put(Resources.CPU, machine.capacity().millicores());
        capacity.put(Resources.MEMORY, machine.capacity().memoryBytes());
        long unusable = 0;
        for (Topology.NumaNode node : machine.topology().numaNodes()) {
            boolean counts = !node.cpus().isEmpty() || placement.cpulessMemory();
            node.hugePageBytes()
                    .forEach((page, bytes) -> capacity.merge(Resources.hugePages(page), counts ? bytes : 0, Long::sum));
            unusable += counts ? hugeBytes(node) : Objects.requireNonNullElse(node.memoryBytes(), 0L);
        }
        unusableMemoryBytes = unusable;
    }

    /** With a node for the CPUs that have none, and no memory on those that are out of bounds. */
    private static List<Topology.NumaNode> completeNodes(Machine machine) {
        List<Topology.NumaNode> nodes = new ArrayList<>();
        IdSet allowed = machine.memoryNodes();
        for (Topology.NumaNode node : machine.topology().numaNodes()) {
            nodes.add(
                    allowed == null || allowed.contains(node.id())
                            ? node
                            : new Topology.NumaNode(node.id(), node.cpus(), 0L, Map.of(), node.distances()));
        }
        IdSet homeless = machine.topology().cpusWithoutNumaNode();
        if (nodes.isEmpty()) {
            nodes.add(new Topology.NumaNode(0, homeless, machine.totals().get(Resources.MEMORY), Map.of(), List.of()));
        } else if (!homeless.isEmpty()) {
            nodes.add(new Topology.NumaNode(nodes.get(nodes.size() - 1).id() + 1, homeless, 0L, Map.of(), List.of()));
        }
        return nodes;
    }

    private static long hugeBytes(Topology.NumaNode node) {
        return node.hugePageBytes().values().stream().mapToLong(Long::longValue).sum();
    }

    public Machine machine() {
        return machine;
    }

    public Settings settings() {
        return settings;
    }

    public CpuGroups cpus() {
        return cpus;
    }

    public Zones zones() {
        return zones;
    }

    public CpuPicker picker() {
        return picker;
    }

    public IdSet reservedCpus() {
        return reservedCpus;
    }

    /** The CPUs that may become someone's own. */
    public IdSet assignableCpus() {
        return settings.placement().staticCpus() ? cpus.all().minus(reservedCpus) : IdSet.EMPTY;
    }

    /** The CPUs of everyone who has none of their own. A placement that would leave none is refused. */
    public IdSet sharedPool(IdSet exclusive) {
        boolean strict = settings.placement().has(PlacementSettings.CpuOption.STRICT_CPU_RESERVATION)
                && !reservedCpus.equals(cpus.all());
        return cpus.all().minus(strict ? exclusive.union(reservedCpus) : exclusive);
    }

    /** The nodes that have memory for Ullage's workloads. */
    public IdSet memoryNodes() {
        return memoryNodes;
    }

    /** By resource, in millicores, bytes or units. */
    public Map<String, Long> capacity() {
        return Collections.unmodifiableMap(capacity);
    }

    public long capacity(String resource) {
        return capacity.getOrDefault(resource, 0L);
    }

    /** What services and batch share. Huge-page pools and the memory of nodes without CPUs are no part of it. */
    public Capacity usable() {
        Capacity all = machine.capacity();
        long ordinary = machine.totals().getOrDefault(Resources.MEMORY, all.memoryBytes()) - unusableMemoryBytes;
        return new Capacity(all.cpus(), all.millicores(), Math.max(0, Math.min(all.memoryBytes(), ordinary)));
    }

    /** What pods may request in all. */
    public long allocatable(String resource) {
        long usable = resource.equals(Resources.MEMORY) ? usable().memoryBytes() : capacity(resource);
        return Math.max(0, usable - settings.reservations().withheld(resource, capacity(resource)));
    }

    /** What each zone has of one kind of memory, less its reservation. */
    public long[] allocatableByZone(String memoryType) {
        long page = Resources.isHugePages(memoryType) ? Resources.pageBytes(memoryType) : 0;
        long[] bytes = new long[zones.count()];
        for (int zone = 0; zone < bytes.length; zone++) {
            Topology.NumaNode node = zones.node(zone);
            long total = page > 0
                    ? node.hugePageBytes().getOrDefault(page, 0L)
                    : Objects.requireNonNullElse(node.memoryBytes(), capacity(Resources.MEMORY) / bytes.length)
                            - hugeBytes(node);
            bytes[zone] = Math.max(
                    0, total - settings.reservations().memoryOn(node.id()).amount(memoryType));
        }
        return bytes;
    }

    public List<NicAccount> accounts(Collection<Booking> bookings) {
        return NicAccount.of(machine.nics(), settings.network(), bookings);
    }

    public Optional<Nic> nic(String id) {
        return machine.nics().stream().filter(nic -> nic.id().equals(id)).findFirst();
    }

    /** The zones of the socket that a NIC is on, or all of them if that is not known. */
    public IdSet zonesBeside(Nic nic) {
        IdSet own = zones.near(nic.numaNodes());
        int[] counts = zones.countByZone(IdSet.unionOf(cpus.sockets().stream().filter(zones.cpusOf(own)::intersects)));
        return IdSet.of(IntStream.range(0, counts.length)
                .filter(zone -> own.isEmpty() || own.contains(zone) || counts[zone] > 0));
    }

    /** How many CPUs of its own a container is due. */
    public int exclusiveCpusDue(Pod pod, Container container) {
        return settings.placement().staticCpus() ? pod.exclusiveCpusOf(container) : 0;
    }

    /** Whether a container's memory is due to be tied to NUMA nodes. */
    public boolean bindsMemory(Pod pod, Container container) {
        return settings.placement().staticMemory()
                && pod.bindsMemory()
                && container.requests().names().stream().anyMatch(Resources::isMemory);
    }
}
