package io.ullage.formats.state;

import io.ullage.core.failure.Failure;
import io.ullage.core.scene.Scene;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Scenes to the lines of a recording, and back. */
public final class Recordings {
    public static final RecordingFormat FORMAT = new RecordingFormat();

    private Recordings() {}

    /** Turns each scene into its lines. For one stream, and one thread at a time. */
    public static Function<Scene, String> writer() {
        return new Function<>() {
            private RecordingFormat.@Nullable CastEntry written;

            @Override
            public String apply(Scene scene) {
                String text = "";
                if (written == null || !written.cast().equals(scene.cast())) {
                    written = new RecordingFormat.CastEntry(scene.unixMs(), scene.cast());
                    text = FORMAT.line(written);
                }
                return text + FORMAT.line(RecordingFormat.Frame.of(written.number(), scene));
            }
        };
    }

    /** Fails unless this is the first line of a recording that this release can read. */
    public static void requireHeader(String file, @Nullable String line) {
        if (line == null || FORMAT.bootIdIn(file, line) == null) {
            throw Failure.badInput(file + " is not a recording; give a file that 'ullage record --out' made");
        }
    }

    /** Hands on every scene that is intact, in order. Returns how many lines were lost to damage. */
    public static long read(String file, BufferedReader lines, Consumer<Scene> listener) throws IOException {
        requireHeader(file, lines.readLine());
        RecordingFormat.CastEntry cast = null;
        long lost = 0;
        for (String line = lines.readLine(); line != null; line = lines.readLine()) {
            RecordingFormat.Entry entry = FORMAT.readIntact(line);
            if (entry instanceof RecordingFormat.CastEntry next) {
                cast = next;
            } else if (entry instanceof RecordingFormat.Frame frame
                    && cast != null
                    && frame.cast() == cast.number()
                    && frame.uses().size() == cast.cast().tenants().size()) {
                listener.accept(frame.with(cast.cast()));
            } else if (!line.isBlank()) {
                lost++;
            }
        }
        return lost;
    }
}
