package io.ullage.harness;

import io.ullage.linux.kernel.Polling;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;

/** A small tmpfs that can be filled, or made read-only. */
public final class StateDisk implements AutoCloseable {
    private static final int BYTES = 8 << 20;

    private final Path directory;
    private final Path filler;

    private StateDisk(Path directory) {
        this.directory = directory;
        filler = directory.resolve("filler");
    }

    public static StateDisk mount(Path directory) throws IOException {
        Files.createDirectories(directory);
        Tools.run("mount", "-t", "tmpfs", "-o", "mode=700,size=" + BYTES, "ullage-test", directory.toString());
        return new StateDisk(directory);
    }

    /** A file can still grow to the end of its last page, so the write that fails is usually torn. */
    public void fill() throws IOException {
        try (OutputStream out = Files.newOutputStream(filler)) {
            out.write(new byte[BYTES + 1]);
        } catch (IOException e) {
            if (!String.valueOf(e.getMessage()).contains("No space left")) {
                throw e;
            }
        }
    }

    public void makeRoom() throws IOException {
        Files.delete(filler);
    }

    /** The kernel says that it is busy while a file is open for writing, which is never for long. */
    public void setReadOnly(boolean readOnly) throws IOException {
        String[] remount = {"mount", "-o", readOnly ? "remount,ro" : "remount,rw", directory.toString()};
        if (!Polling.until(Duration.ofSeconds(2), () -> succeeds(remount))) {
            Tools.run(remount);
        }
    }

    private static boolean succeeds(String... words) {
        try {
            Tools.run(words);
            return true;
        } catch (IOException busy) {
            return false;
        }
    }

    @Override
    public void close() throws IOException {
        Tools.run("umount", directory.toString());
    }
}
