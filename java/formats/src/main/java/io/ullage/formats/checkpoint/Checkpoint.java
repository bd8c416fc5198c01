package io.ullage.formats.checkpoint;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.core.failure.Failure;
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
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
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

    /** What one container holds. The kubelet's formats do not know the pod's name. */
    public record Holding(String podUid, @Nullable String pod, String container, Grant.Share share, Resources memory) {}

    public static Checkpoint parse(String name, byte[] bytes) {
        return parse(name, bytes, ParseBudget.ofCommand());
    }

    /** Tells the format by the content. Fails only if it is none that is known, or is too large. */
    public static Checkpoint parse(String name, byte[] bytes, ParseBudget allowance) {
        allowance.spendOnFile(name, bytes.length);
        String text = textOf(name, bytes);
        if (OWN.recognises(text)) {
            text.lines().forEach(line -> allowance.spendOnJson(name, LogFormat.payload(line), false));
            return parseOwn(name, text);
        }
        allowance.spendOnJson(name, text, true);
        return GoCheckpoint.parse(name, text);
    }

    private static String textOf(String name, byte[] bytes) {
        var text = new StringBuilder();
        try {
            new BufferedReader(new UnicodeReader(new ByteArrayInputStream(bytes)))
                    .lines()
                    .filter(line -> !line.isBlank())
                    .forEach(line -> text.append(line.strip()).append('\n'));
        } catch (UncheckedIOException e) {
            throw Failure.badInput(
                    name + " is not text in UTF-8, so it is damaged or no checkpoint; give another copy");
        }
        return text.toString();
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
        if (format.startsWith(KatalystNetworkState.FORMAT)) {
            return KatalystNetworkState.of(allocations, node, katalystLayout(format))
                    .json();
        }
        return switch (Scalars.oneOf(
                        OWN_FORMAT,
                        KubeletCpuState.FORMAT,
                        KubeletMemoryState.FORMAT,
                        KubeletDeviceState.FORMAT,
                        KatalystNetworkState.FORMAT)
                .apply(format.toLowerCase(Locale.ROOT))) {
            case KubeletCpuState.FORMAT -> GoCheckpoint.json(KubeletCpuState.of(allocations, node));
            case KubeletMemoryState.FORMAT -> GoCheckpoint.json(KubeletMemoryState.of(allocations, node));
            case KubeletDeviceState.FORMAT -> GoCheckpoint.json(KubeletDeviceState.of(allocations, devices));
            default ->
                OWN.text(
                        "exported",
                        allocations.stream().map(AllocationFormat.Entry::of).toList());
        };
    }

    /** Katalyst's file written anew from its decoded value, in either layout. */
    public static String rewrite(String name, byte[] bytes, String format) throws IOException {
        Checkpoint checkpoint = parse(name, bytes);
        if (!checkpoint.format().equals(KatalystNetworkState.FORMAT)) {
            throw Failure.badInput("only Katalyst's network state can be rewritten without an agent; import " + name
                    + ", and then export");
        }
        if (checkpoint.problem() != null) {
            throw Failure.failed(name + " is not valid: " + checkpoint.problem());
        }
        return KatalystNetworkState.of(GoCheckpoint.JSON.readTree(textOf(name, bytes)))
                .in(katalystLayout(format))
                .json();
    }

    private static @Nullable KatalystEntry katalystLayout(String format) {
        String known = Scalars.oneOf(KatalystNetworkState.FORMAT, KatalystEntry.OLD.format, KatalystEntry.NEW.format)
                .apply(format);
        return Arrays.stream(KatalystEntry.values())
                .filter(layout -> layout.format.equals(known))
                .findFirst()
                .orElse(null);
    }
}
