package io.ullage.formats.checkpoint;

import com.fasterxml.jackson.annotation.JsonProperty;
import io.ullage.core.failure.Failure;
import io.ullage.core.placement.Devices;
import io.ullage.core.topology.IdSet;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Device;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Resources;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** {@code kubelet_internal_checkpoint}. */
record KubeletDeviceState(
        @JsonProperty("Data") Data data,
        @JsonProperty("Checksum") long checksum) implements GoCheckpoint {
    static final String FORMAT = "kubelet-device";

    private static final int NO_NODE = -1;
    /** The kernel's largest MAX_NUMNODES. */
    private static final int MAX_NODES = 1024;

    record Data(
            @JsonProperty("PodDeviceEntries") @Nullable List<Entry> entries,
            @JsonProperty("RegisteredDevices") @Nullable Map<String, List<String>> registered) {}

    /** @param idsByNode a device that is near several nodes is under each */
    record Entry(
            @JsonProperty("PodUID") String podUid,
            @JsonProperty("ContainerName") String container,
            @JsonProperty("ResourceName") String resource,
            @JsonProperty("DeviceIDs") Map<Integer, List<String>> idsByNode,
            @JsonProperty("AllocResp") @Nullable String answer) {
        static Entry of(Checkpoint.Holding holding, Grant.Lease lease) {
            Map<Integer, List<String>> idsByNode = new TreeMap<>();
            for (Device device : lease.devices()) {
                (device.nodes().isEmpty() ? IntStream.of(NO_NODE) : device.nodes().stream())
                        .forEach(node -> idsByNode
                                .computeIfAbsent(node, unused -> new ArrayList<>())
                                .add(device.id()));
            }
            return new Entry(holding.podUid(), holding.container(), lease.resource(), idsByNode, lease.answer());
        }

        Checkpoint.Holding holding() {
            if (Stream.concat(
                            Stream.of(podUid, container, resource),
                            idsByNode.values().stream().flatMap(List::stream))
                    .anyMatch(Objects::isNull)) {
                throw Failure.badInput("an entry lacks its pod, its container, its resource or a device's id");
            }
            Map<String, IdSet> nodesById = new LinkedHashMap<>();
            idsByNode.forEach((node, ids) -> {
                if (node >= MAX_NODES) {
                    throw Failure.badInput("no machine has a NUMA node " + node);
                }
                ids.forEach(id -> nodesById.merge(id, node < 0 ? IdSet.EMPTY : IdSet.of(node), IdSet::union));
            });
            List<Device> devices = new ArrayList<>();
            nodesById.forEach((id, nodes) -> devices.add(new Device(id, nodes)));
            var lease = new Grant.Lease(resource, List.copyOf(devices), answer);
            return new Checkpoint.Holding(
                    podUid, null, container, Grant.Share.NONE.withLeases(List.of(lease)), Resources.NONE);
        }

        @Override
        public String toString() {
            String bytes = answer == null ? null : print(Base64.getDecoder().decode(answer));
            return "{PodUID:(string)%s ContainerName:(string)%s ResourceName:(string)%s DeviceIDs:(checkpoint.DevicesPerNUMA)%s AllocResp:([]uint8)%s}"
                    .formatted(podUid, container, resource, GoCheckpoint.print(idsByNode), GoCheckpoint.print(bytes));
        }

        private static String print(byte[] bytes) {
            var text = new StringBuilder("[");
            for (int i = 0; i < bytes.length; i++) {
                text.append(i == 0 ? "" : " ").append(bytes[i] & 0xff);
            }
            return text.append(']').toString();
        }
    }

    static KubeletDeviceState of(List<Allocation> allocations, Devices devices) {
        List<Entry> entries = Checkpoint.holdingsOf(allocations).stream()
                .flatMap(holding -> holding.share().leases().stream().map(lease -> Entry.of(holding, lease)))
                .toList();
        Map<String, List<String>> registered = new TreeMap<>();
        devices.offers()
                .forEach((resource, offers) -> registered.put(
                        resource,
                        offers.stream()
                                .filter(Devices.Offer::healthy)
                                .map(offer -> offer.device().id())
                                .toList()));
        var data = new Data(entries.isEmpty() ? null : entries, registered);
        return new KubeletDeviceState(data, GoCheckpoint.fnv1a(new KubeletDeviceState(data, 0).dump()));
    }

    @Override
    public String dump() {
        return "(checkpoint.checkpointData){PodDeviceEntries:([]checkpoint.PodDevicesEntry)%s RegisteredDevices:(map[string][]string)%s}"
                .formatted(GoCheckpoint.print(data.entries()), GoCheckpoint.print(data.registered()));
    }

    @Override
    public Map<String, String> facts() {
        Map<String, String> facts = new HashMap<>();
        Objects.requireNonNullElse(data.registered(), Map.<String, List<String>>of())
                .forEach((resource, ids) -> facts.put(resource, String.join(",", ids)));
        return facts;
    }

    @Override
    public List<Checkpoint.Holding> holdings() {
        return data.entries() == null
                ? List.of()
                : data.entries().stream().map(Entry::holding).toList();
    }
}
