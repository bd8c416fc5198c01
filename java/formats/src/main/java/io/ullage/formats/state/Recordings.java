package io.ullage.formats.state;

import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.core.nodesample.NodeSample;
import io.ullage.core.nodesample.ServiceSample;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Samples to the lines of a recording, and back. */
public final class Recordings {
    public static final RecordingFormat FORMAT = new RecordingFormat();

    /** Takes what a recording holds, in order. */
    public interface Listener {
        void take(NodeSample sample);

        default void take(ServiceSample sample) {}

        default void take(RecordingFormat.RecordedEvent event) {}
    }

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

    /** The same for samples of the services. One that is given again has no lines. */
    public static Function<ServiceSample, String> serviceWriter() {
        return new Function<>() {
            private RecordingFormat.@Nullable ServiceList written;
            private @Nullable ServiceSample last;

            @Override
            public String apply(ServiceSample sample) {
                if (sample.equals(last)) {
                    return "";
                }
                last = sample;
                String text = "";
                List<ServiceLines.Name> names = ServiceLines.namesOf(sample);
                if (written == null || !written.names().equals(names)) {
                    written = new RecordingFormat.ServiceList(sample.unixMs(), names);
                    text = FORMAT.line(written);
                }
                return text + FORMAT.line(ServiceLines.frameOf(written.number(), sample));
            }
        };
    }

    /** Fails unless this is the first line of a recording that this release can read. */
    public static void requireHeader(String file, @Nullable String line) {
        if (line == null || FORMAT.bootIdIn(file, line) == null) {
            throw Failure.badInput(file + " is not a recording; give a file that 'ullage record --out' made");
        }
    }

    /** Hands on all that is intact, in order. Returns how many lines were lost to damage. */
    public static long read(String file, BufferedReader lines, Listener listener) throws IOException {
        requireHeader(file, lines.readLine());
        RecordingFormat.InventoryEntry inventory = null;
        RecordingFormat.ServiceList services = null;
        long lost = 0;
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            RecordingFormat.Entry entry = FORMAT.readIntact(line);
            if (entry instanceof RecordingFormat.InventoryEntry next) {
                inventory = next;
            } else if (entry instanceof RecordingFormat.Frame frame
                    && inventory != null
                    && frame.inventory() == inventory.number()
                    && frame.uses().size() == inventory.inventory().workloads().size()) {
                listener.take(frame.with(inventory.inventory()));
            } else if (entry instanceof RecordingFormat.ServiceList next) {
                services = next;
            } else if (entry instanceof RecordingFormat.ServiceFrame frame
                    && ServiceLines.belongTogether(services, frame)) {
                listener.take(ServiceLines.sampleOf(requireNonNull(services), frame));
            } else if (entry instanceof RecordingFormat.RecordedEvent event) {
                listener.take(event);
            } else if (!line.isBlank()) {
                lost++;
            }
        }
        return lost;
    }
}
