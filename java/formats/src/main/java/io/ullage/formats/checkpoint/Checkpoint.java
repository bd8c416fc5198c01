package io.ullage.formats.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.node.Node;
import io.ullage.core.placement.Devices;
import io.ullage.core.workload.Allocation;
import io.ullage.core.workload.Grant;
import io.ullage.core.workload.Resources;
import io.ullage.formats.state.AllocationFormat;
import io.ullage.formats.state.LogFormat;
import io.ullage.formats.yaml.Scalars;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * A state file of any known format.
 *
 * @param problem why it cannot be trusted; null if it can
 * @param facts what it says of the node as a whole
 * @param allocations whole pods, which only Ullage's format has
 */
public record Checkpoint(
        String format,
        @Nullable Long storedChecksum,
        @Nullable Long computedChecksum,
        @Nullable String problem,
        Map<String, String> facts,
        List<Holding> holdings,
        List<Allocation> allocations) {
    public static final String OWN_FORMAT = "ullage";

    private static final AllocationFormat OWN = new AllocationFormat();

    /** What one container holds. Only Ullage's format knows the pod's name. */
    public record Holding(String podUid, @Nullable String pod, String container, Grant.Share share, Resources memory) {}

    /** Tells the format by the content. Fails only if it is none that is known. */
    public static Checkpoint parse(String name, byte[] bytes) {
        String text = new BufferedReader(new UnicodeReader(new ByteArrayInputStream(bytes)))
                .lines()
                .filter(line -> !line.isBlank())
                .map(line -> line.strip() + "\n")
                .collect(Collectors.joining());
        return OWN.recognises(text) ? parseOwn(name, text) : KubeletState.parse(name, text);
    }

    /** The checksums are those of the first line that is wrong, or else of the last. */
    private static Checkpoint parseOwn(String name, String text) {
        LogFormat.Contents<AllocationFormat.Entry> contents = OWN.parse(name, text.getBytes(UTF_8));
        List<String> lines = text.lines().toList();
        int judged = IntStream.range(0, lines.size())
                .filter(i -> LogFormat.storedChecksum(lines.get(i)) != LogFormat.computedChecksum(lines.get(i)))
                .findFirst()
                .orElse(lines.size() - 1);
        long stored = LogFormat.storedChecksum(lines.get(judged));
        List<Allocation> allocations =
                List.copyOf(AllocationFormat.replay(contents.records()).values());
        return new Checkpoint(
                OWN_FORMAT,
                stored < 0 ? null : stored,
                LogFormat.computedChecksum(lines.get(judged)),
                contents.damaged() ? "it is damaged, at line " + (judged + 1) + " or before" : null,
                Map.of(),
                holdingsOf(allocations),
                allocations);
    }

    static List<Holding> holdingsOf(Collection<Allocation> allocations) {
        return allocations.stream()
                .flatMap(allocation -> allocation.pod().containers().stream().map(container -> {
                    Grant.Share share = allocation.grant().of(container);
                    boolean holdsMemory = !share.memoryNodes().isEmpty() && !container.isInit();
                    return new Holding(
                            allocation.uid(),
                            allocation.pod().fullName(),
                            container.name(),
                            share,
                            container.requests().only(type -> holdsMemory && Resources.isMemory(type)));
                }))
                .toList();
    }

    /** The state of a node, as a file of that format. */
    public static String write(String format, List<Allocation> allocations, Node node, Devices devices) {
        return switch (Scalars.oneOf(
                        OWN_FORMAT, KubeletCpuState.FORMAT, KubeletMemoryState.FORMAT, KubeletDeviceState.FORMAT)
                .apply(format)) {
            case KubeletCpuState.FORMAT -> KubeletState.json(KubeletCpuState.of(allocations, node));
            case KubeletMemoryState.FORMAT -> KubeletState.json(KubeletMemoryState.of(allocations, node));
            case KubeletDeviceState.FORMAT -> KubeletState.json(KubeletDeviceState.of(allocations, devices));
            default ->
                OWN.text(
                        "exported",
                        allocations.stream().map(AllocationFormat.Entry::of).toList());
        };
    }
}
