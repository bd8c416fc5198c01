package io.ullage.formats.checkpoint;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;

/**
 * {@code cpu_manager_state} in its first layout, which a kubelet still reads and migrates.
 *
 * @param entries the CPUs by the runtime's id of each container
 */
record KubeletCpuStateV1(String policyName, String defaultCpuSet, Map<String, String> entries, long checksum)
        implements GoCheckpoint {
    /** A whole id is one character too long for a uid. */
    private static final int KEPT_ID_CHARS = 32;

    KubeletCpuStateV1 {
        entries = Objects.requireNonNullElse(entries, Map.of());
    }

    /** Without entries, the two layouts differ only in their checksums. */
    static GoCheckpoint ofEitherLayout(JsonNode json) {
        List<JsonNode> entries = json.propertyStream()
                .filter(member -> member.getKey().equalsIgnoreCase("entries"))
                .flatMap(member -> member.getValue().valueStream())
                .toList();
        if (entries.stream().allMatch(JsonNode::isTextual)) {
            KubeletCpuStateV1 first = JSON.convertValue(json, KubeletCpuStateV1.class);
            if (!entries.isEmpty() || first.checksum == GoCheckpoint.fnv1a(first.dump())) {
                return first;
            }
        }
        return JSON.convertValue(json, KubeletCpuState.class);
    }

    @Override
    public boolean passesCheck() {
        return checksum == 0 || GoCheckpoint.super.passesCheck();
    }

    @Override
    public String dump() {
        return "(*state.CPUManagerCheckpoint){PolicyName:(string)%s DefaultCPUSet:(string)%s Entries:(map[string]string)%s Checksum:(checksum.Checksum)0}"
                .formatted(policyName, defaultCpuSet, GoCheckpoint.print(entries));
    }

    @Override
    public Map<String, String> facts() {
        return Map.of("policyName", policyName, "defaultCpuSet", defaultCpuSet);
    }

    /** Only the runtime knows a container's pod, so each stands for a pod of its own. */
    @Override
    public List<Checkpoint.Holding> holdings() {
        List<Checkpoint.Holding> holdings = new ArrayList<>();
        entries.forEach((id, cpus) -> holdings.add(KubeletCpuState.holding(uidOf(id), "main", cpus)));
        return holdings;
    }

    private static String uidOf(String containerId) {
        return containerId
                .substring(0, Math.min(containerId.length(), KEPT_ID_CHARS))
                .toLowerCase(Locale.ROOT);
    }
}
