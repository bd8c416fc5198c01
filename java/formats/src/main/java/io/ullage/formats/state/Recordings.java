package io.ullage.formats.state;

import io.ullage.core.failure.Failure;
import io.ullage.core.nodesample.NodeSample;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Samples to the lines of a recording, and back. */
public final class Recordings {
    public static final RecordingFormat FORMAT = new RecordingFormat();

    private Recordings() {}

    /** Turns each sample into its lines. For one stream, and one thread at a time. */
    public static Function<NodeSample, String> writer() {
        return new Function<>() {
            private RecordingFormat.@Nullable InventoryEntry written;

            @Override
            public String apply(NodeSample sample) {
                String text = "";
                if (written == null || !written.inventory().equals(sample.inventory())) {
                    written = new RecordingFormat.InventoryEntry(sample.unixMs(), sample.inventory());
                    text = FORMAT.line(written);
                }
                return text + FORMAT.line(RecordingFormat.Frame.of(written.number(), sample));
            }
        };
    }

    /** Fails unless this is the first line of a recording that this release can read. */
    public static void requireHeader(String file, @Nullable String line) {
        if (line == null || FORMAT.bootIdIn(file, line) == null) {
            throw Failure.badInput(file + " is not a recording; give a file that 'ullage record --out' made");
        }
    }

    /** Hands on every sample that is intact, in order. Returns how many lines were lost to damage. */
    public static long read(String file, BufferedReader lines, Consumer<NodeSample> listener) throws IOException {
        requireHeader(file, lines.readLine());
        RecordingFormat.InventoryEntry inventory = null;
        long lost = 0;
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            RecordingFormat.Entry entry = FORMAT.readIntact(line);
            if (entry instanceof RecordingFormat.InventoryEntry next) {
                inventory = next;
            } else if (entry instanceof RecordingFormat.Frame frame
                    && inventory != null
                    && frame.inventory() == inventory.number()
                    && frame.uses().size() == inventory.inventory().workloads().size()) {
                listener.accept(frame.with(inventory.inventory()));
            } else if (!line.isBlank()) {
                lost++;
            }
        }
        return lost;
    }
}
