package io.ullage.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.ullage.api.v1.AdviceRequest;
import io.ullage.api.v1.AdviceServiceGrpc;
import io.ullage.api.v1.RecordedLines;
import io.ullage.cli.output.Terminal;
import io.ullage.core.failure.Failure;
import io.ullage.core.quantity.Amounts;
import io.ullage.core.quantity.Quantity;
import io.ullage.formats.state.Recordings;
import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.Iterator;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
        description =
                "Save what the agent sees of the node and its services, for replay. It goes on until it is stopped or the file is full.")
final class RecordCommand extends Subcommand {
    private static final int LONGEST_HEADER = 256;
    private static final int SAMPLES_PER_SYNC = 10;

    record View(String file, long scenes, long bytes, boolean full) {}

    @Option(
            names = "--out",
            paramLabel = "FILE",
            required = true,
            description = "A new file, or a recording to add to.")
    private Path out;

    @Option(names = "--max-size", paramLabel = "Q", description = "The most that the file may grow to (default: 1Gi).")
    private String maxSize = "1Gi";

    @Option(names = "--for", paramLabel = "D", description = "Stop after this long, such as 24h.")
    private @Nullable Duration length;

    private volatile boolean stopped;

    @Override
    public Integer call() throws IOException {
        long maxBytes = Quantity.parseMemory(maxSize).value();
        if (maxBytes < 1024) {
            throw Failure.badInput("--max-size " + maxSize + " is too little; give it with its unit, such as 100Mi");
        }
        try (var client = connect()) {
            client.pods(); // Without an agent, no file is made.
            PosixSignals.onStop(() -> stopped = true);
            try (FileChannel file = open()) {
                View view = client.call(channel -> copy(
                        AdviceServiceGrpc.newBlockingStub(channel).record(AdviceRequest.getDefaultInstance()),
                        file,
                        maxBytes));
                file.force(false);
                String scenes = Amounts.count(view.scenes(), "scene");
                String full = view.full() ? ", which has reached --max-size" : "";
                print(view, () -> "Recorded %s in %s%s.\n".formatted(scenes, Terminal.harmless(view.file()), full));
            }
        }
        return 0;
    }

    private FileChannel open() throws IOException {
        var file = FileChannel.open(out, StandardOpenOption.CREATE, StandardOpenOption.READ, StandardOpenOption.WRITE);
        try {
            if (file.tryLock() == null) {
                throw Failure.failed("another 'ullage record' is writing " + out + "; stop it, or choose another file");
            }
            if (file.size() == 0) {
                append(file, Recordings.FORMAT.header(Procfs.bootId()).getBytes(UTF_8));
            } else {
                ByteBuffer start = ByteBuffer.allocate(LONGEST_HEADER);
                file.read(start);
                Optional<String> firstLine =
                        UTF_8.decode(start.flip()).toString().lines().findFirst();
                Recordings.requireHeader(out.toString(), firstLine.orElse(null));
                append(file.position(file.size()), new byte[] {'\n'}); // A crash may have left half a line.
            }
            return file;
        } catch (IOException | RuntimeException e) {
            file.close();
            throw e;
        }
    }

    private View copy(Iterator<RecordedLines> stream, FileChannel file, long maxBytes) {
        long startNs = System.nanoTime();
        long scenes = 0;
        boolean full = false;
        try {
            while (!full
                    && !stopped
                    && (length == null || System.nanoTime() - startNs < length.toNanos())
                    && stream.hasNext()) {
                byte[] lines = stream.next().getTextBytes().toByteArray();
                full = file.size() + lines.length > maxBytes;
                if (!full) {
                    append(file, lines);
                    if (++scenes % SAMPLES_PER_SYNC == 0) {
                        file.force(false);
                    }
                }
            }
            return new View(out.toString(), scenes, file.size(), full);
        } catch (IOException e) {
            throw Failure.failed(
                    "cannot write " + out + " (" + Failure.describe(e) + "); what is there can still be replayed");
        }
    }

    private static void append(FileChannel file, byte[] bytes) throws IOException {
        Channels.newOutputStream(file).write(bytes);
    }
}
