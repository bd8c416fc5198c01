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

    private final Path folder;
    private @Nullable Process hold;

    public FrozenDisk(Path folder) throws IOException {
        this.folder = folder;
        Path image = Files.createTempFile(folder.getParent(), "disk", ".img");
        try (var file = new RandomAccessFile(image.toFile(), "rw")) {
            file.setLength(32 << 20);
        }
        Files.createDirectories(folder);
        Tools.run("mkfs.ext4", "-q", image.toString());
        Tools.run("mount", "-o", "loop", image.toString(), folder.toString());
    }

    public void freeze() throws IOException {
        hold = new ProcessBuilder("sh", "-c", HOLD, folder.toString())
                .redirectErrorStream(true)
                .start();
        String said = hold.inputReader(UTF_8).readLine();
        if (!"frozen".equals(said)) {
            throw new IOException("cannot freeze " + folder + ": " + said);
        }
    }

    @Override
    public void close() throws IOException {
        if (hold != null) {
            hold.getOutputStream().close();
            hold.onExit().join();
        }
        Tools.run("umount", "--lazy", folder.toString());
    }
}
