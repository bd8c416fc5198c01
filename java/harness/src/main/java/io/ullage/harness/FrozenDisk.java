package io.ullage.harness;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A small file system of its own that can stop answering. Whoever then writes to it waits, and cannot be killed. */
public final class FrozenDisk implements AutoCloseable {
    /** The thaw comes with the end of its input, or after a minute, so that a dead test leaves nothing stuck. */
    private static final String HOLD = "fsfreeze -f \"$0\" || exit; echo frozen; timeout 60 cat; fsfreeze -u \"$0\"";

    private final Path directory;
    private @Nullable Process hold;

    public FrozenDisk(Path directory) throws IOException {
        this.directory = directory;
        Path image = Files.createTempFile(directory.getParent(), "disk", ".img");
        try (var file = new RandomAccessFile(image.toFile(), "rw")) {
            file.setLength(32 << 20);
        }
        Files.createDirectories(directory);
        Tools.run("mkfs.ext4", "-q", image.toString());
        Tools.run("mount", "-o", "loop", image.toString(), directory.toString());
    }

    public void freeze() throws IOException {
        hold = new ProcessBuilder("sh", "-c", HOLD, directory.toString())
                .redirectErrorStream(true)
                .start();
        String said = hold.inputReader(UTF_8).readLine();
        if (!"frozen".equals(said)) {
            throw new IOException("cannot freeze " + directory + ": " + said);
        }
    }

    @Override
    public void close() throws IOException {
        if (hold != null) {
            hold.getOutputStream().close();
            hold.onExit().join();
        }
        Tools.run("umount", "--lazy", directory.toString());
    }
}
