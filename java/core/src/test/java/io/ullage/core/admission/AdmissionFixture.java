package io.ullage.core.admission;

import io.ullage.core.advisor.Headroom;
import io.ullage.core.node.Machine;
import io.ullage.core.node.Node;
import io.ullage.core.node.Nodes;
import io.ullage.core.placement.Devices;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Decision;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Pod;
import io.ullage.core.workload.Pods;
import io.ullage.core.workload.Refusal;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** A node that admits pods, and runs none. */
final class AdmissionFixture {
    final AllocationTotals totals = new AllocationTotals(List.of());
    final Map<String, Allocation> admitted = new LinkedHashMap<>();
    Node node;
    Devices devices = Nodes.gpus(0, 1, 1);
    long borrowedBytes;
    Refusal refusal;

    AdmissionFixture(Machine machine, String settings) {
        node = new Node(machine, Nodes.settings(settings));
    }

    /** What each container holds, as CPUS@NODES#DEVICES>NIC, or the reason for a refusal. */
    String admit(Pod pod) {
        Decision decision = new Admission(
                        node, totals, devices, new Headroom(Long.MAX_VALUE, 4 * Nodes.GIB), borrowedBytes)
                .decide(pod, null, admitted.get(pod.uid()));
        if (decision instanceof Decision.Refused refused) {
            refusal = refused.refusal();
            return refusal.reason();
        }
        return settle(new Allocation(pod, ((Decision.Granted) decision).grant(), null));
    }

    private String settle(Allocation allocation) {
        totals.add(allocation);
        Optional.ofNullable(admitted.put(allocation.uid(), allocation)).ifPresent(totals::remove);
        return allocation.pod().containers().stream()
                .map(allocation.grant()::of)
                .map(share -> share.equals(Grant.Share.NONE)
                        ? "pool"
                        : share.cpus()
                                + (share.memoryNodes().isEmpty() ? "" : "@" + share.memoryNodes())
                                + share.leases().stream()
                                        .map(lease -> "#" + String.join(",", lease.ids()))
                                        .collect(Collectors.joining())
                                + (share.booking() == null
                                        ? ""
                                        : ">" + share.booking().nic()))
                .collect(Collectors.joining(" + "));
    }

    /** @param pods separated by semicolons */
    String admitAll(String pods) {
        return Arrays.stream(pods.split(";"))
                .map(containers -> admit(Pods.pod("p" + admitted.size(), containers)))
                .collect(Collectors.joining("; "));
    }

    void release(String uid) {
        totals.remove(admitted.remove(uid));
    }

    /** What moved, by name. */
    Map<String, String> change(Machine machine, String settings) {
        node = new Node(machine, Nodes.settings(settings));
        return PlacementRepair.of(List.copyOf(admitted.values()), node, devices).stream()
                .collect(Collectors.toMap(move -> move.to().pod().name(), move -> settle(move.to())));
    }
}
