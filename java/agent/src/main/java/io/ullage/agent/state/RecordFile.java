package io.ullage.agent.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.TRUNCATE_EXISTING;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import io.ullage.core.failure.Failure;
import io.ullage.formats.state.LogFormat;
import io.ullage.linux.kernel.Procfs;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/**
 * A file of records that is appended to, and replaced whole when it has grown or is in doubt. Called only on one
 * thread.
 */
final class RecordFile<T> implements StateStore.Log<T> {
    private static final int SPARE_LINES = 1000;

    /** Root acts on what these files say, so no umask lets anyone else write them. */
    private static final FileAttribute<?> WIDEST_MODE =
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-r--r--"));

    private final Path file;
    private final LogFormat<T> format;
    private final boolean durable;
    private int appendsLeft;

    /** @param durable whether a record must outlast a loss of power, and not only the agent */
    RecordFile(Path file, LogFormat<T> format, boolean durable) {
        this.file = file;
        this.format = format;
        this.durable = durable;
    }

    @Override
    public LogFormat.Contents<T> read() {
        try {
            return format.parse(file.toString(), Files.readAllBytes(file));
        } catch (NoSuchFileException absent) {
            return new LogFormat.Contents<>(null, List.of(), false);
        } catch (IOException e) {
            throw new Failure(Failure.Kind.FAILED, "cannot read " + file + ": " + Failure.describe(e), e);
        }
    }

    @Override
    public String setAside() {
        Path aside = file.resolveSibling(file.getFileName() + ".damaged");
        try {
            Files.copy(file, aside, StandardCopyOption.REPLACE_EXISTING);
            return file + " was damaged; its intact records are in use, and a copy is in " + aside;
        } catch (IOException e) {
            return file + " was damaged; its intact records are in use, but no copy could be kept: "
                    + Failure.describe(e);
        }
    }

    @Override
    public void append(List<T> records, Supplier<Collection<T>> everything) {
        if (appendsLeft <= 0 || !Files.exists(file)) {
            replace(everything.get());
            return;
        }
        int left = appendsLeft - records.size();
        appendsLeft = 0; // A failure may leave half a line, which nothing may follow.
        try (var channel = FileChannel.open(file, APPEND)) {
            long end = channel.size();
            try {
                write(channel, records.stream().map(format::line).collect(Collectors.joining()), durable);
            } catch (IOException e) {
                channel.truncate(end); // Or what was refused could be found there after a restart.
                throw e;
            }
        } catch (IOException e) {
            throw cannotWrite(file, e);
        }
        appendsLeft = left;
    }

    @Override
    public void replace(Collection<T> records) {
        appendsLeft = 0;
        Path next = draftOf(file);
        try {
            try (var channel = FileChannel.open(next, Set.of(CREATE, TRUNCATE_EXISTING, WRITE), WIDEST_MODE)) {
                write(channel, format.text(Procfs.bootId(), records), true);
            }
            Files.move(next, file, StandardCopyOption.ATOMIC_MOVE);
            syncDirectoryOf(file);
        } catch (IOException e) {
            throw cannotWrite(file, e);
        }
        appendsLeft = records.size() + SPARE_LINES;
    }

    /** It is left behind if the writer fails or is killed. */
    static Path draftOf(Path file) {
        return file.resolveSibling(file.getFileName() + ".new");
    }

    private static void syncDirectoryOf(Path file) throws IOException {
        try (var directory =
                FileChannel.open(requireNonNull(file.toAbsolutePath().getParent()))) {
            directory.force(true);
        }
    }

    /** Makes or removes an empty file, durably. */
    static void mark(Path file, boolean present) {
        try {
            if (present) {
                Files.write(file, new byte[0]);
            } else {
                Files.deleteIfExists(file);
            }
            syncDirectoryOf(file);
        } catch (IOException e) {
            throw cannotWrite(file, e);
        }
    }

    @Override
    public void delete() {
        appendsLeft = 0;
        try {
            Files.deleteIfExists(draftOf(file));
            Files.deleteIfExists(file);
        } catch (IOException e) {
            throw cannotWrite(file, e);
        }
    }

    private static void write(FileChannel channel, String text, boolean sync) throws IOException {
        Channels.newOutputStream(channel).write(text.getBytes(UTF_8));
        if (sync) {
            channel.force(false);
        }
    }

    private static Failure cannotWrite(Path file, IOException cause) {
        return new Failure(
                Failure.Kind.FAILED,
                "cannot write " + file + " (" + Failure.describe(cause)
                        + "); check that its disk is writable and has room",
                cause);
    }
}
